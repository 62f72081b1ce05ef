"""Which column of a file of summary statistics is which."""

import logging
from collections.abc import Sequence

from pathwaycli.errors import PathwayError, UsageError
from pathwaycli.formats.table import Table, header_key
from pathwaycli.formats.text import Text

log = logging.getLogger(__name__)

Places = dict[str, int]

# The first name that a file has wins.
ROLES = {
    "SNP": "SNP RSID ID MARKERNAME MARKERID SNPID MARKER VARIANTID VARIANT RSIDS NAME",
    "CHR": "CHR CHROM CHROMOSOME",
    "BP": "BP POS POSITION BASEPAIRLOCATION GENPOS",  # BOLT's GENPOS is genetic, but it has BP.
    "A1": "EFFECTALLELE EA TESTEDALLELE A1 ALLELE1 ALT",
    "A2": "OTHERALLELE NONEFFECTALLELE NEA OA OMITTED A2 ALLELE0 ALLELE2 REF REFALLELE",
    "P": "P PVALUE PVAL PBOLTLMM PBOLTLMMINF",
    "LOG10P": "LOG10P NEGLOG10P NEGLOG10PVALUE MLOG10P MLOGP LOGP",
    "BETA": "BETA EFFECT B LOGOR LOGODDS",
    "OR": "OR ODDSRATIO HAZARDRATIO HR",
    "SE": "SE STDERR STANDARDERROR LOGORSE SEBETA",
    "Z": "Z ZSCORE ZSTAT TSTAT STAT T",
    "N": "N OBSCT NMISS NTOTAL TOTALN SAMPLESIZE TOTALSAMPLESIZE WEIGHT NEFF",
    "N_CASES": "NCASE NCASES NCAS",
    "N_CONTROLS": "NCTRL NCONTROL NCONTROLS NCON",
    "FREQ": "A1FREQ AF1 FREQ1 EAF EFFECTALLELEFREQUENCY AFALLELE2 AFALT FRQ FREQ AF FU MAF",
    "TEST": "TEST",
}
_PARTNERS = {"REF": "ALT", "A2": "A1", "ALLELE2": "ALLELE1", "ALLELE0": "ALLELE1"}
_RIVALS = {"P": "LOG10P", "LOG10P": "P", "BETA": "OR", "OR": "BETA"}
_EVIDENCE = ({"P"}, {"LOG10P"}, {"Z"}, {"BETA", "SE"})


def _chosen_columns(terms: Sequence[str]) -> dict[str, str]:
    chosen = {role.strip().upper(): name for role, _, name in (t.partition("=") for t in terms)}
    for role, name in chosen.items():
        if role not in ROLES or not name:
            raise UsageError(f"--column takes ROLE=NAME, with one of the roles {', '.join(ROLES)}.")
    return chosen


def _listing(table: Table) -> str:
    return f"It has {', '.join((table.header or table.first_line)[:30]) or 'no lines'}."


def _with_choices(table: Table, chosen: dict[str, str]) -> Places:
    """A column that the user names has no other role, and no rival."""
    named = {role: name for role, name in chosen.items() if name.lower() != "none"}
    for role in named.keys() - table.found.keys():
        raise PathwayError(
            f"{table.path} has no column {named[role]!r} for {role}. {_listing(table)}"
        )
    taken, rivals = {table.found[role] for role in named}, set(map(_RIVALS.get, named))
    return {
        role: place
        for role, place in table.found.items()
        if role in named or not (role in chosen or role in rivals or place in taken)
    }


def _is_misleading(name: str) -> bool:
    """METAL's log(P) is to base 10, but anyone else's may be natural. GEMMA's n_miss counts the
    missing, and PLINK's NMISS the others."""
    return name.lower() == "n_miss" or (header_key(name) == "LOGP" and name.lower() != "log(p)")


def _check_enough(table: Table, places: Places) -> None:
    keys = list(map(header_key, table.header or []))

    def lacks(what: str, role: str, more: str = "") -> PathwayError:
        return PathwayError(
            f"{table.path} has no header that names {what}. {_listing(table)} Accepted are "
            f"{', '.join(ROLES[role].split())}; name another with --column {role}=NAME{more}."
        )

    if not ("SNP" in places or places.keys() >= {"CHR", "BP"}):
        raise lacks("the SNP, or its chromosome and position", "SNP")
    if not any(places.keys() >= roles for roles in _EVIDENCE):
        raise lacks("the p-value", "P", ", or LOG10P=NAME for a logarithm to base 10")
    for place in places.values():
        if keys.count(keys[place]) > 1:
            raise PathwayError(f"{table.path} has two columns named {keys[place]}. Rename one.")


def _resolve_alleles(keys: list[str], places: Places, chosen: dict[str, str]) -> None:
    named = {role: keys[places[role]] for role in ("A1", "A2") if role in places.keys() - chosen}
    if named == {"A1": "ALLELE1", "A2": "ALLELE2"} and {"ACALLELE2", "AFALLELE2"} & {*keys}:
        places["A1"], places["A2"] = places["A2"], places["A1"]  # SAIGE counts Allele2.
    if (partner := _PARTNERS.get(named.get("A2", ""))) in keys:
        places["ALT"] = keys.index(partner)


def find_columns(text: Text, terms: Sequence[str]) -> tuple[Table, Places]:
    """The place of each role. ALT is the other allele wherever A2 is the effect allele itself, as
    REF can be in PLINK 2."""
    chosen = _chosen_columns(terms)
    roles = {role: names.split() for role, names in ROLES.items()}
    table = Table(text, roles | {role: [header_key(n)] for role, n in chosen.items()}, required=2)
    header = table.header or []
    places = {
        role: place
        for role, place in _with_choices(table, chosen).items()
        if role in chosen or not _is_misleading(header[place])
    }
    _check_enough(table, places)
    _resolve_alleles(list(map(header_key, header)), places, chosen)
    found = (f"{role}={header[place]}" for role, place in places.items() if role in ROLES)
    log.info(f"{text.path}: columns {' '.join(found)}.")
    return table, places

"""The genes of a file: what each is called, and the other ids that it answers to."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats import gene_limits
from pathwaycli.formats.chromosomes import LAST_AUTOSOME, is_analysed
from pathwaycli.options import FilePath

log = logging.getLogger(__name__)

NO_NAME = ("", ".", "-")  # NA can be a gene's name.
ALIAS_SEPARATOR = "\t"
_DRESSED = re.compile(r"(ENS[A-Z]*[0-9]+)\.[0-9]+(?:_[0-9]+)?(?:_PAR_Y)?|([0-9]+)\.0", re.I)


class GeneRow(NamedTuple):
    """A stretch of a gene. Positions count from 1, and both ends are included."""

    chromosome: int
    start: int
    end: int
    symbol: str
    ids: tuple[str, ...] = ()  # The first tells apart the genes of one symbol.
    synonyms: tuple[str, ...] = ()
    biotype: str = ""


@dataclass(frozen=True)
class GeneFile:
    regions: pd.DataFrame  # CHR, START, END and GENE. A gene may have several rows.
    aliases: dict[str, str]
    other_types: list[str]  # The genes that --gene-type leaves out.
    build: str | None  # The one that the file names.


def bare_id(name: str) -> str:
    """An Ensembl id without its version, and an Entrez id without a data frame's `.0`.

    Symbols keep their points: AL627309.1 and AL627309.2 are different genes.
    """
    dressed = _DRESSED.fullmatch(name)
    return dressed[1] or dressed[2] if dressed else name


def _of_types(path: FilePath, rows: list[GeneRow], types: Sequence[str]) -> list[GeneRow]:
    def key(biotype: str) -> str:
        return biotype.lower().replace("-", "_")

    present = Counter(row.biotype for row in rows if row.biotype)
    if types and not present:
        raise PathwayError(f"{path} gives no biotypes. Leave out --gene-type.")
    wanted = {key(biotype): biotype for biotype in types or ["protein_coding"]}
    if not present or "all" in wanted:
        return rows
    if absent := sorted(wanted.keys() - map(key, present)):
        usual = ", ".join(biotype[:40] for biotype, _ in present.most_common(8))
        raise PathwayError(
            f"{path} has no gene of the biotype {wanted[absent[0]]!r}. Give --gene-type all, or "
            f"biotypes that it has: {usual}."
        )
    return [row for row in rows if key(row.biotype) in wanted]


def _distinct_names(path: FilePath, rows: list[GeneRow]) -> list[str]:
    """Each row's symbol, with an id added where separate genes share it.

    Genes of one symbol that overlap are one locus. Copies on Y and scaffolds are never analysed,
    so they take the symbol from no one.
    """
    loci: dict[str, dict[str, str]] = defaultdict(dict)  # Symbol, id: the first id of its locus.
    placed = (row for row in rows if row.ids and is_analysed(row.chromosome))
    reach, locus = ("", 0, 0), ""
    for row in sorted(placed, key=lambda row: (row.symbol, row.chromosome, row.start, row.ids)):
        if (row.symbol, row.chromosome, row.start) > reach:
            locus = loci[row.symbol].get(row.ids[0], row.ids[0])
        loci[row.symbol].setdefault(row.ids[0], locus)
        reach = max(reach, (row.symbol, row.chromosome, row.end))
    shared = {symbol: ids for symbol, ids in loci.items() if len(set(ids.values())) > 1}
    if shared:
        log.info(
            f"{path}: {len(shared):,} symbols belong to several genes, which are named SYMBOL:ID: "
            f"{', '.join(list(shared)[:5])}."
        )
    return [
        f"{row.symbol}:{shared[row.symbol][row.ids[0]]}"
        if row.ids and row.ids[0] in shared.get(row.symbol, ())
        else row.symbol
        for row in rows
    ]


def _sure_synonyms(path: FilePath, rows: list[GeneRow]) -> set[str]:
    """In lower case, those of one symbol only that are no gene's own name, nor like Entrez ids."""
    taken = {name.lower() for row in rows for name in (row.symbol, *row.ids)}
    claims = {(synonym.lower(), row.symbol) for row in rows for synonym in row.synonyms}
    # TAP1 is a synonym of SEC14L2 on chromosome 22, and the name of a gene on chromosome 6.
    if claims and not {row.chromosome for row in rows} >= {*range(1, LAST_AUTOSOME + 1)}:
        log.info(f"{path} lacks some autosomes, whose genes its synonyms may name: none is used.")
        return set()
    uses = Counter(synonym for synonym, _ in claims)
    return {name for name, count in uses.items() if count == 1 and not name.isdigit()} - taken


def _aliases(rows: list[GeneRow], names: list[str], synonyms: Collection[str]) -> dict[str, str]:
    found: dict[str, set[str]] = defaultdict(set)
    for row, name in zip(rows, names, strict=True):
        if row.ids:
            sure = (synonym for synonym in row.synonyms if synonym.lower() in synonyms)
            found[name].update([row.symbol], row.ids, sure)
    return {name: ALIAS_SEPARATOR.join(sorted(ids - {name})) for name, ids in found.items()}


def gene_file(
    path: FilePath, rows: list[GeneRow], types: Sequence[str], build: str | None
) -> GeneFile:
    """The genes of these biotypes; of the protein-coding one if none is given."""
    kept = _of_types(path, rows, types)
    names = _distinct_names(path, kept)
    gene_limits.GENES.check(len(set(names)), path)
    regions = pd.DataFrame([row[:3] for row in kept], columns=["CHR", "START", "END"])
    return GeneFile(
        regions.assign(GENE=names),
        _aliases(kept, names, _sure_synonyms(path, rows)),
        sorted({row.symbol for row in rows} - {row.symbol for row in kept}),
        build,
    )

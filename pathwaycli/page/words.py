"""The report's sentences: the methods of this very run, and what a pathway rests on."""

from decimal import Decimal

import numpy as np
import pandas as pd

from pathwaycli.methods.artp import GENE_STEPS, PATHWAY_STEPS
from pathwaycli.methods.enrichment import LOCUS
from pathwaycli.methods.nulls import RANKED, choose_strata
from pathwaycli.methods.pvalues import FLOOR_HITS
from pathwaycli.page import ALPHA, Record
from pathwaycli.page.drivers import TopPathway
from pathwaycli.page.findings import ARTP, Findings

_REFERENCES = {
    "Yu et al. 2009": "Yu K, Li Q, Bergen AW, Pfeiffer RM, Rosenberg PS, Caporaso N, Kraft P, "
    "Chatterjee N (2009). Pathway analysis by adaptive combination of P-values. Genetic "
    "Epidemiology 33:700-709. doi:10.1002/gepi.20422",
    "Guo et al. 2009": "Guo YF, Li J, Chen Y, Zhang LS, Deng HW (2009). A new permutation strategy "
    "of pathway-based approach for genome-wide association study. BMC Bioinformatics 10:429. "
    "doi:10.1186/1471-2105-10-429",
}
_NULLS = {
    "ranked": "null replicates of the study, ranked in the same way",
    "sample": "null replicates of the study, which tests for any signal in the set",
    "rotate": "rotations of the SNP statistics along the genome",
    "gene": "shuffles of the gene scores, which ignore gene size and linkage disequilibrium",
    "snp": "shuffles of the SNP statistics, which ignore linkage disequilibrium",
}
_ARTP = "the adaptive rank truncated product (ARTP; Yu et al. 2009)"
_LD = "linkage disequilibrium"
_LOCUS = f"{LOCUS / 1e6:g} Mb"


def short(value: float | str) -> str:
    """To three digits. Text may hold a p-value too small for a float."""
    if pd.isna(value):
        return ""
    exact = Decimal(str(value))
    return f"{exact:.2e}" if 0 < exact < Decimal("0.001") else f"{float(value):.3g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}".replace("persons", "people")


def _study(study: Record) -> list[str]:
    test = study["test"]
    rows = counted(study["count"], study["rows"].replace("snp", "SNP"))
    if study["kind"] == "genotypes":
        people, cases = f"{study['people']:,} people", study["cases"]
        if cases is not None:
            people = f"{cases:,} cases and {study['people'] - cases:,} controls"
        terms = study["covariates"] + [f"{study['clusters']:,} clusters"] * (study["clusters"] > 1)
        adjusting = f", adjusting for {', '.join(terms)}" if terms else ""
        said = [
            f"We tested {rows} in {people} by the {test}{adjusting}.",
            f"SNPs had a minor allele frequency of at least {study['--maf']:g} and at most "
            f"{100 * study['--geno']:g}% missing calls.",
        ]
        if study["has_x"]:
            said.append(
                "X had its own null model, among people of known sex, with males coded 0/2 and "
                "sex adjusted for."
            )
    elif study["kind"] == "meta":
        said = [f"We meta-analysed {rows} by the {test}."]
    elif study["kind"] == "sumstats":
        said = [f"We took the p-values of {rows} from summary statistics."]
    else:
        said = [f"We imported the {test} of {rows}."]
    control = f"; genomic control divided the observed chi-squares by {study['deflation']:.3f}"
    return [
        *said,
        f"The genomic inflation factor was {study['inflation']:.3f}"
        f"{control * (study['deflation'] > 1)}.",
    ]


def _mapping(genes: Record) -> str:
    counts = f"{counted(genes['snps'], 'SNP')} to {counted(genes['count'], 'gene')}"
    return f"We assigned {counts}, {genes['rule']}."


def _replicates(study: Record, replicates: Record) -> str:
    count = counted(replicates["--perms"], "null replicate")
    if study["kind"] == "imported":
        return f"We used {count} imported with them."
    return f"We made {count} (seed {replicates['--seed']}), which {study['replicates']}."


def _cuts(given: list[int] | None, steps: int, classic: bool) -> str:
    if given:
        return f"K = {', '.join(map(str, given))} (at most n)"
    usual = f"the first {steps} multiples of max(1, floor(n/20)), at most n"
    return f"K among {'1 and ' * (not classic)}{usual}"


def _sets(table: pd.DataFrame, sets: Record) -> str:
    least, most = table["N_GENES"].min(), table["N_GENES"].max()
    sizes = counted(least, "gene") if least == most else f"{least:,} to {most:,} genes"
    coverage = f", with data for at least {100 * sets['--min-coverage']:g}% of those listed"
    return f"{counted(len(table), 'set')} of {sizes}{coverage * (sets['--min-coverage'] > 0)}"


def _artp(findings: Findings, artp: Record) -> list[str]:
    perms, classic = artp["replicates"]["--perms"], artp["replicates"]["--classic"]
    said = [
        f"Genes were tested by {_ARTP} of the K smallest of their n SNP p-values, with "
        f"{_cuts(artp['replicates']['--snp-cuts'], GENE_STEPS, classic)}."
        if artp["study"]["rows"] == "snp"
        else "Each gene's statistic was compared with its own replicates."
    ]
    if findings.pathways is not None:
        method = "ARTP" if artp["study"]["rows"] == "snp" else _ARTP
        level = artp["test"]["--level"].replace("snp", "SNP")
        said.append(
            f"We tested {_sets(findings.pathways, artp['sets'])} for any association (a "
            f"self-contained test) by {method} over their n {level} p-values, with "
            f"{_cuts(artp['test']['--gene-cuts'], PATHWAY_STEPS, classic)}."
        )
        if findings.pathways["P_NO_TOP"].notna().any():
            said.append(
                f"Sets with P < {ALPHA} were tested again without their strongest gene and any "
                f"gene that shares a SNP with it or is known to lie within {_LOCUS}."
            )
    if not classic:
        said.append(
            f"Intermediate p-values under {FLOOR_HITS}/(1 + replicates) were taken from a fitted "
            "exponential tail, alike in the data and in every replicate."
        )
    tables = {"gene": findings.genes, "set": findings.pathways}
    depths = {noun: table["N_PERM"] for noun, table in tables.items() if table is not None}
    if again := [
        f"{counted((depth > perms).sum(), noun)} (up to {depth.max():,})"
        for noun, depth in depths.items()
        if depth.max() > perms
    ]:
        said.append(
            f"Among those that fewer than {FLOOR_HITS} replicates reached, we used more replicates "
            f"for {' and '.join(again)}."
        )
    return [
        *said,
        "P is (1 + replicates at least as extreme)/(1 + replicates), and Q is its "
        "Benjamini-Hochberg adjustment.",
    ]


def _rank(ranking: Record, by: str) -> str:
    genes = np.arange(len(ranking["GENE"]))
    said = f"rank by {by} (as -log of the quantile)"
    if (strata := choose_strata(genes, genes).max() + 1) > 1:
        said += f" within {strata} strata, formed by SNP count and, given enough genes, by {_LD}"
    if any(ranking["START"]):
        said += f". A set's genes within {_LOCUS} of each other shared one gene's weight"
    return said


def _enrich(table: pd.DataFrame, enrich: Record) -> list[str]:
    test = enrich["test"]
    null, score = test["--null"], "largest SNP chi-square"
    if enrich["study"]["rows"] == "gene":
        score = "statistic, as a chi-square"
    if null in RANKED:
        score = _rank(enrich["ranking"], "gene p-value" if null == "ranked" else score)
    seed = "" if enrich["replicates"] else f" (seed {test['--seed']})"
    return [
        f"We tested {_sets(table, enrich['sets'])} by the running-sum enrichment score (described "
        f"by Guo et al. 2009), with a weight exponent of {test['--weight']:g}.",
        f"Genes were scored by their {score}.",
        f"Each set's score was compared with {test['--perms']:,} {_NULLS[null]}{seed}, and its "
        "false discovery rate Q was estimated from the normalised scores (NES) of all sets.",
    ]


def _software(findings: Findings) -> list[str]:
    used = {}
    for name, record in (("ARTP", findings.artp), ("Enrichment", findings.enrich)):
        if record:
            own, *others = (f"{tool} {version}" for tool, version in record["versions"].items())
            used[name] = f"{own} ({', '.join(others)})"
    if len(set(used.values())) == 1:
        used = {"The analysis": used.popitem()[1]}
    return [f"{name} used {versions}." for name, versions in used.items()]


def methods(findings: Findings) -> str:
    if not (study := findings.study):
        return ""
    said = _study(study)
    if findings.gene_map and study["rows"] == "snp":
        said.append(_mapping(findings.gene_map))
    if findings.replicates:
        said.append(_replicates(study, findings.replicates))
    if findings.artp:
        said += _artp(findings, findings.artp)
    if findings.enrich:
        said += _enrich(findings.enriched, findings.enrich)
    return " ".join(said + _software(findings))


def references(text: str) -> list[str]:
    return [reference for citation, reference in _REFERENCES.items() if citation in text]


def verdict(pathway: TopPathway, placed: bool) -> str:
    """Whether the self-contained result is more than one hit."""
    if not pathway.has(ARTP):
        return ""
    row = pathway.row
    if row[f"{ARTP}P"] >= ALPHA:
        return f"No self-contained signal at P < {ALPHA}."
    top, without = pathway.drivers(ARTP)[0], row[f"{ARTP}P_NO_TOP"]
    if not placed:
        result = "no gene is left" if pd.isna(without) else f"P = {short(without)}"
        return f"Without {top}, {result}. Its neighbours are unknown, so this may be one locus."
    locus = f"the locus of {top}"
    if pd.isna(without):
        return f"One locus only: all its genes lie in {locus}."
    if row[f"{ARTP}Q"] >= ALPHA:
        opening = "Not significant among all pathways"
    else:
        opening = "More than one locus" if without < ALPHA else "Depends on one locus"
    floor = " ▲" if row[f"{ARTP}NO_TOP_AT_FLOOR"] else ""
    return f"{opening}. Without {locus}, P = {short(without)}{floor}."

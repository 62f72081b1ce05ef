"""The gene and pathway tables. Rows are sorted by evidence; the index keeps their old places."""

import logging

import numpy as np
import pandas as pd

from pathwaycli.methods.groups import Groups
from pathwaycli.methods.pvalues import monte_carlo, probabilities
from pathwaycli.study.cohort import Cohort
from pathwaycli.study.genes import GeneMap
from pathwaycli.study.sets import Pathways

log = logging.getLogger(__name__)


def _test_columns(observed: np.ndarray, perms: int) -> dict[str, np.ndarray]:
    columns = monte_carlo(observed["reached"], perms)
    return {"K": observed["cut"], **columns, "P_TAIL": probabilities(observed["strength"])}


def gene_table(cohort: Cohort, gene_map: GeneMap, observed: np.ndarray, perms: int) -> pd.DataFrame:
    neg_log = cohort.neg_log_p()
    best = np.array([snps[neg_log[snps].argmax()] for snps in gene_map.snps])
    table = gene_map.genes[["GENE", "CHR", "START", "END"]].assign(
        N_SNPS=gene_map.snps.sizes,
        BEST_SNP=cohort.snps["ID"].to_numpy()[best],
        BEST_P=probabilities(neg_log[best]),
        **_test_columns(observed, perms),
    )
    return table.take(np.lexsort([-neg_log[best], -observed["strength"], observed["reached"]]))


def top_genes(pathways: Pathways, genes: pd.DataFrame, cuts: np.ndarray) -> list[np.ndarray]:
    """Each pathway's best genes, as many as its cut."""
    place = np.argsort(genes.index.to_numpy())
    return [
        members[np.argsort(place[members])[:cut]]
        for members, cut in zip(pathways.genes, cuts, strict=True)
    ]


def genes_of_top_snps(
    pathways: Pathways, gene_snps: Groups, cohort: Cohort, cuts: np.ndarray
) -> list[np.ndarray]:
    """The genes that hold each pathway's best SNPs, as many SNPs as its cut."""
    size = np.abs(cohort.snps["Z"].to_numpy())
    largest = gene_snps.maxima(size)
    found = []
    for members, cut in zip(pathways.genes, cuts, strict=True):
        top = members[largest[members] >= np.partition(size[gene_snps.union(members)], -cut)[-cut]]
        found.append(top[np.argsort(-largest[top], kind="stable")])
    return found


def pathway_table(
    pathways: Pathways, gene_map: GeneMap, observed: np.ndarray, perms: int, top: list[np.ndarray]
) -> pd.DataFrame:
    names = gene_map.genes["GENE"].to_numpy()
    table = pathways.table.assign(
        N_SNPS=[len(gene_map.snps.union(members)) for members in pathways.genes],
        **_test_columns(observed, perms),
        TOP_GENES=[",".join(names[genes]) for genes in top],
    )
    return table.take(np.lexsort([table["PATHWAY"], -observed["strength"], observed["reached"]]))


def log_top(table: pd.DataFrame, kind: str) -> None:
    log.info(
        f"{len(table):,} {kind}: {(table['P'] < 0.05).mean():.1%} with P < 0.05, "
        f"{(table['Q'] < 0.05).sum():,} with Q < 0.05, {table['AT_FLOOR'].sum():,} at the floor."
    )
    for name, p, q in zip(table.iloc[:3, 0], table["P"], table["Q"], strict=False):
        log.info(f"  P {p:<9.3g} Q {q:<9.3g} {name}")

"""The result tables. Genes and pathways are sorted by evidence; the index keeps old places."""

import logging

import numpy as np
import pandas as pd

from pathwaycli.methods.groups import Groups
from pathwaycli.methods.pvalues import monte_carlo, probabilities
from pathwaycli.study.genes import GeneMap
from pathwaycli.study.scan import Scan
from pathwaycli.study.sets import Pathways

log = logging.getLogger(__name__)


def gene_list(names: np.ndarray) -> str:
    """Joined by commas. A name that holds one stands in brackets."""
    return ",".join(f"[{name}]" if "," in name else name for name in names)


def _whole(values: pd.Series) -> pd.Series:
    """Integers, with NA for what is 0 or unknown."""
    known = values > 0
    return (
        values.round().astype(np.int32)
        if known.all()
        else values.where(known).round().astype("Int32")
    )


def snp_table(scan: Scan) -> pd.DataFrame:
    columns = {
        name: scan.snps[name]
        for name in ("CHR", "BP", "SNP", "A1", "A2", "N", "FREQ", "BETA", "SE", "Z")
    }
    columns |= {name: _whole(columns[name]) for name in ("CHR", "BP", "N")}
    return pd.DataFrame(columns | {"P": probabilities(scan.snps["LOGP"].to_numpy())}, copy=False)


def _test_columns(observed: np.ndarray) -> dict[str, np.ndarray]:
    columns = monte_carlo(observed["reached"], observed["perms"])
    return {"K": observed["cut"], **columns, "P_TAIL": probabilities(observed["strength"])}


def gene_table(scan: Scan, gene_map: GeneMap, observed: np.ndarray) -> pd.DataFrame:
    neg_log, genes = scan.neg_log_p(), gene_map.genes
    best = np.array([snps[neg_log[snps].argmax()] for snps in gene_map.snps])
    table = genes[["GENE"]].assign(
        **{
            name: _whole(genes[name]) if not scan.placed else genes[name]
            for name in ("CHR", "START", "END")
        },
        N_SNPS=gene_map.snps.sizes,
        BEST_SNP=scan.snps["ID"].take(best).to_numpy(object),
        BEST_P=probabilities(neg_log[best]),
        **_test_columns(observed),
    )
    return table.take(np.lexsort([-neg_log[best], -observed["strength"], table["P"]]))


def top_genes(pathways: Pathways, genes: pd.DataFrame, cuts: np.ndarray) -> list[np.ndarray]:
    """Each pathway's best genes, as many as its cut."""
    place = np.argsort(genes.index.to_numpy())
    return [
        members[np.argsort(place[members])[:cut]]
        for members, cut in zip(pathways.genes, cuts, strict=True)
    ]


def genes_of_top_snps(
    pathways: Pathways, gene_snps: Groups, scan: Scan, cuts: np.ndarray
) -> list[np.ndarray]:
    """The genes that hold each pathway's best SNPs, as many SNPs as its cut."""
    size = scan.snps["LOGP"].to_numpy()
    largest = gene_snps.maxima(size)
    found = []
    for members, cut in zip(pathways.genes, cuts, strict=True):
        top = members[largest[members] >= np.partition(size[gene_snps.union(members)], -cut)[-cut]]
        found.append(top[np.argsort(-largest[top], kind="stable")])
    return found


def pathway_table(
    pathways: Pathways,
    gene_map: GeneMap,
    observed: np.ndarray,
    top: list[np.ndarray],
    no_top: np.ndarray,
) -> pd.DataFrame:
    names = gene_map.genes["GENE"].to_numpy()
    table = pathways.table.assign(
        N_SNPS=[len(gene_map.snps.union(members)) for members in pathways.genes],
        **_test_columns(observed),
        TOP_GENES=[gene_list(names[genes]) for genes in top],
        P_NO_TOP=no_top,
    )
    return table.take(np.lexsort([table["PATHWAY"], -observed["strength"], table["P"]]))


def log_top(table: pd.DataFrame, kind: str) -> None:
    log.info(
        f"{len(table):,} {kind}: {(table['P'] < 0.05).mean():.1%} with P < 0.05, "
        f"{(table['Q'] < 0.05).sum():,} with Q < 0.05, {table['AT_FLOOR'].sum():,} at the floor."
    )
    for name, p, q in zip(table.iloc[:3, 0], table["P"], table["Q"], strict=False):
        log.info(f"  P {p:<9.3g} Q {q:<9.3g} {name}")

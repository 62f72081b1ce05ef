"""The top pathways, and the genes that drive each."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathwaycli.methods.enrichment import locus_shares
from pathwaycli.methods.groups import Groups
from pathwaycli.methods.nulls import RANKED
from pathwaycli.page import Record
from pathwaycli.page.findings import ARTP, ENRICH, Findings

DRIVERS = {ARTP: f"{ARTP}TOP_GENES", ENRICH: f"{ENRICH}LEADING_GENES"}


def split_gene_list(text: str | float) -> list[str]:
    """The names in a table's list of genes. NaN stands for none."""
    found = re.findall(r"\[([^\]]*,[^\]]*)\](?=,|$)|([^,]+)", text) if isinstance(text, str) else []
    return [bracketed or plain for bracketed, plain in found]


@dataclass(frozen=True)
class Walk:
    """A set's running score down the list of all genes."""

    places: np.ndarray  # Genes met so far. Tied genes enter together.
    heights: np.ndarray
    hits: np.ndarray  # The places of the set's genes.


def walk(enrich: Record, members: list[str]) -> Walk:
    ranking, test = pd.DataFrame(enrich["ranking"]), enrich["test"]
    scores, genes = ranking["SCORE"].to_numpy(), np.flatnonzero(ranking["GENE"].isin(members))
    weights = scores[genes] ** test["--weight"]
    if test["--null"] in RANKED:
        weights *= locus_shares(Groups.of([genes]), *ranking[["START", "END"]].to_numpy().T)
    steps = np.full(len(scores), -1 / (len(scores) - len(genes)))
    steps[genes] = weights / (weights.sum() or 1)
    _, tie, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    places = np.cumsum(sizes)
    return Walk(np.r_[0, places], np.r_[0, np.cumsum(np.bincount(tie, steps))], places[tie[genes]])


@dataclass(frozen=True)
class TopPathway:
    number: int
    row: pd.Series  # Of `Findings.sets`.
    listed_by: str  # The test that ranks it higher.
    genes: pd.DataFrame | None  # Its rows of the gene table, best first.
    walk: Walk | None

    @property
    def name(self) -> str:
        return self.row["PATHWAY"]

    def has(self, test: str) -> bool:
        return pd.notna(self.row.get(f"{test}RANK"))

    def drivers(self, test: str) -> list[str]:
        return split_gene_list(self.row.get(DRIVERS[test]))


def top_pathways(findings: Findings, count: int) -> list[TopPathway]:
    """The tests take turns to name their best."""
    if not findings.tests:
        return []
    sets, top = findings.sets, list[TopPathway]()
    ranks = pd.DataFrame({test: sets[f"{test}RANK"] for test in findings.tests})
    for index in ranks.min(axis=1).sort_values(kind="stable").index[:count]:
        row, test = sets.loc[index], ranks.loc[index].idxmin()
        members, genes, path = row[f"{test}MEMBERS"], None, None
        if findings.genes is not None:
            genes = findings.genes[findings.genes["GENE"].isin(members)]
        if findings.enrich and pd.notna(row[f"{ENRICH}RANK"]):
            path = walk(findings.enrich, members)
        top.append(TopPathway(len(top) + 1, row, test, genes, path))
    return top


def shared_drivers(top: list[TopPathway]) -> pd.DataFrame:
    """Pathways by the genes that drive more than one of them, the most shared first."""
    lists = [pathway.drivers(pathway.listed_by) for pathway in top]
    names = list(dict.fromkeys(gene for genes in lists for gene in genes))
    drives = pd.DataFrame([pd.Index(names).isin(genes) for genes in lists], columns=names)
    counts = drives.sum().sort_values(ascending=False, kind="stable")
    return drives[counts.index[counts > 1]]

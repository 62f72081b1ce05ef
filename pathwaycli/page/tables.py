"""The page's tables. The long ones are data for templates/tables.js, a column at a time."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd

from pathwaycli.page import ALPHA
from pathwaycli.page.drivers import DRIVERS, split_gene_list
from pathwaycli.page.findings import ARTP, ENRICH, Findings
from pathwaycli.page.words import short

Spec = dict[str, Any]
_GENES_IN_COLUMN = 50_000  # So that a page of very many sets can still be mailed.


def _column(
    label: str, kind: Literal["name", "text", "count", "number"], cells: Iterable[Any], hint: str
) -> Spec:
    return {"label": label, "kind": kind, "hint": hint, "cells": list(cells)}


def _counts(label: str, values: pd.Series, hint: str) -> Spec:
    return _column(label, "count", ("" if pd.isna(n) else int(n) for n in values), hint)


def _numbers(label: str, values: pd.Series, hint: str) -> Spec:
    return _column(label, "number", map(short, values), hint)


def _rows(chosen: pd.Series) -> list[int]:
    return np.flatnonzero(chosen).tolist()


def _test_columns(table: pd.DataFrame, prefix: str = "") -> list[Spec]:
    return [
        _numbers("P", table[f"{prefix}P"], "From counting replicates")
        | {"floor": _rows(table[f"{prefix}AT_FLOOR"] == 1)},
        _numbers("Q", table[f"{prefix}Q"], "False discovery rate")
        | {"strong": _rows(table[f"{prefix}Q"] < ALPHA)},
    ]


def _replicates(counts: pd.Series) -> list[Spec]:
    """A column only where rows differ. Otherwise the methods give the number."""
    return [_counts("Replicates", counts, "Behind this P")] if counts.nunique() > 1 else []


def _gene_lists(label: str, lists: pd.Series, hint: str) -> Spec:
    most = int(np.clip(_GENES_IN_COLUMN // len(lists), 2, 10))

    def shown(genes: list[str]) -> str:
        rest = len(genes) - most
        return ", ".join(genes[:most]) + f" (+{rest:,})" * (rest > 0)

    return _column(label, "text", map(shown, map(split_gene_list, lists)), hint)


def gene_table(genes: pd.DataFrame) -> list[Spec]:
    """Groups of columns."""
    about = [_column("Gene", "name", genes["GENE"], "")]
    if genes["CHR"].notna().any():
        about += [_counts("Chr", genes["CHR"], "23 is X"), _counts("Start", genes["START"], "bp")]
    about += [
        _counts("SNPs", genes["N_SNPS"], "Analysed"),
        _column("Best SNP", "text", genes["BEST_SNP"], ""),
        _numbers("Its P", genes["BEST_P"], "Not corrected for the gene's size"),
    ]
    tested = [
        *_test_columns(genes),
        *_replicates(genes["N_PERM"]),
        _counts("K", genes["K"], "The number of best SNPs that won"),
        _numbers("Tail P", genes["P_TAIL"], "An extrapolation, for ranking only"),
    ]
    return [{"label": "", "columns": about}, {"label": "Gene test", "columns": tested}]


def pathway_table(findings: Findings) -> list[Spec]:
    sets = findings.sets
    about = [
        _column("Pathway", "name", sets["PATHWAY"], ""),
        _counts("Genes", sets["N_GENES"], "With data"),
    ]
    groups = [{"label": "", "columns": about}]
    for test, name in findings.tests.items():
        own = (
            [
                *_replicates(sets[f"{ARTP}N_PERM"]),
                _numbers("P, no top", sets[f"{ARTP}P_NO_TOP"], "Without its strongest locus")
                | {"floor": _rows(sets[f"{ARTP}NO_TOP_AT_FLOOR"] == 1)},
                _gene_lists("Top genes", sets[DRIVERS[test]], "Within the winning cut"),
            ]
            if test == ARTP
            else [
                _numbers("NES", sets[f"{ENRICH}NES"], "Normalised enrichment score"),
                _gene_lists("Leading genes", sets[DRIVERS[test]], "Up to the score's peak"),
            ]
        )
        groups.append({"label": name, "columns": _test_columns(sets, test) + own})
    return groups


def dropped(findings: Findings) -> list[tuple[Any, ...]]:
    """The step, what it dropped, why, and how many."""
    steps = {
        "Study": findings.study,
        "Mapping": findings.gene_map,
        "ARTP": (findings.artp or {}).get("sets"),
        "Enrichment": (findings.enrich or {}).get("sets"),
    }
    rows = [(step, *row) for step, part in steps.items() if part for row in part["dropped"]]
    if findings.enriched is not None and (flat := findings.enriched["P"].isna().sum()):
        rows.append(("Enrichment", "set", "one score in all replicates", flat))
    return rows

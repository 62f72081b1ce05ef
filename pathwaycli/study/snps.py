"""Which SNPs are analysed."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pathwaycli.errors import UsageError
from pathwaycli.formats import chromosomes
from pathwaycli.formats.arrays import only_rows, repeated
from pathwaycli.formats.lists import read_names
from pathwaycli.formats.regions import read_ranges
from pathwaycli.options import Study, require
from pathwaycli.study.names import find_names

log = logging.getLogger(__name__)

KEPT = ""


def loci(chromosome: np.ndarray, position: np.ndarray) -> np.ndarray:
    """One number that sorts by chromosome, then position."""
    return (chromosome.astype(np.int64) << 40) + position


def has_positions(snps: pd.DataFrame) -> bool:
    """Imported replicates may have none."""
    return bool(snps["CHR"].any())


def unique_ids(snps: pd.DataFrame) -> pd.Series:
    """Each SNP's id; CHR:BP:A1:A2 where it has none or shares it; numbered if that repeats."""
    ids = snps["SNP"]
    if not (unclear := repeated(ids) | (ids == ".").to_numpy(bool)).any():
        return ids
    rows = snps.loc[unclear, ["CHR", "BP", "A1", "A2"]].astype(ids.dtype)
    named = rows["CHR"] + ":" + rows["BP"] + ":" + rows["A1"] + ":" + rows["A2"]
    copy = named.groupby(named).cumcount()
    named = named.where(copy == 0, named + ":" + (copy + 1).astype(ids.dtype))
    return pd.concat([ids[~unclear], named]).sort_index()


def find_snps(snps: pd.DataFrame, names: Sequence[str] | np.ndarray) -> pd.DataFrame:
    """A SNP answers to its unique id and, with any others that share it, to its .bim id."""
    ids = pd.concat([snps["ID"], snps["SNP"][(snps["ID"] != snps["SNP"]) & (snps["SNP"] != ".")]])
    return find_names(ids, names)


def _chosen_chromosomes(terms: Sequence[str | int]) -> list[int]:
    chosen: list[int] = []
    for term in map(str, terms):
        ends = [chromosomes.chromosome_code(end) for end in term.split("-", 1)]
        if chromosomes.UNPLACED in ends or ends[0] > ends[-1]:
            raise UsageError(f"--chr {term!r} is not a chromosome or a range like 1-22.")
        chosen += range(ends[0], ends[-1] + 1)
    return chosen


def drop(snps: pd.DataFrame, unwanted: np.ndarray | pd.Series, reason: str) -> None:
    """Give a REASON to those that have none yet."""
    if len(rows := np.flatnonzero(unwanted)):
        reasons = snps["REASON"].to_numpy(copy=True)
        reasons[rows[reasons[rows] == KEPT]] = reason
        snps["REASON"] = reasons


def in_genome_order(listed: pd.DataFrame) -> pd.DataFrame:
    """With the unique ID, the ROW in `listed`, and an empty REASON. It empties `listed`."""
    order = np.argsort(loci(listed["CHR"].to_numpy(), listed["BP"].to_numpy()), kind="stable")
    order = order.astype(np.int32)
    snps = only_rows(listed, np.ones(len(order), bool) if (order[1:] > order[:-1]).all() else order)
    snps["ID"], snps["ROW"], snps["REASON"] = unique_ids(snps), order, KEPT
    return snps


def screen_snps(study: Study, snps: pd.DataFrame, placed: bool = True) -> None:
    """Drop the SNPs that their name or place rules out."""
    for path, keeps in ((study.extract, True), (study.exclude, False)):
        if path:
            names = read_names(path)
            found = find_snps(snps, names)
            log.info(f"{path}: {found['name'].nunique():,} of {len(names):,} names match a SNP.")
            listed = np.isin(np.arange(len(snps)), found["row"])
            drop(snps, listed != keeps, "not in --extract" if keeps else "in --exclude")
    if not placed:
        require(
            not (study.chr or study.exclude_range),
            "--chr and --exclude-range need positions. Add a --bfile that has the SNPs.",
        )
        return
    chromosome = snps["CHR"].to_numpy()
    if study.chr:
        drop(snps, ~np.isin(chromosome, _chosen_chromosomes(study.chr)), "not in --chr")
    for source in study.exclude_range:
        place, (on, starts, ends) = loci(chromosome, snps["BP"].to_numpy()), read_ranges(source).T
        entered = np.searchsorted(np.sort(loci(on, starts)), place, "right")
        drop(snps, entered > np.searchsorted(np.sort(loci(on, ends)), place), "in --exclude-range")
    drop(snps, (chromosome == chromosomes.UNPLACED) | (snps["BP"] <= 0), "unplaced")
    drop(snps, chromosome > chromosomes.X, "on Y, XY or MT")

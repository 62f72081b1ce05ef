"""Which SNPs are analysed, and the test of each."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pathwaycli.errors import UsageError
from pathwaycli.formats import chromosomes
from pathwaycli.formats.lists import read_names
from pathwaycli.formats.regions import read_ranges
from pathwaycli.methods.groups import split_evenly
from pathwaycli.options import Study
from pathwaycli.study.genotypes import CHUNK, Genotypes, as_traits
from pathwaycli.study.models import NullModel
from pathwaycli.study.names import find_names
from pathwaycli.workers import Workers

log = logging.getLogger(__name__)

KEPT = ""
_EXPLAINED = 1e-9  # Share of a SNP's squares below which what is left is rounding.


def loci(chromosome: np.ndarray, position: np.ndarray) -> np.ndarray:
    """One number that sorts by chromosome, then position."""
    return (chromosome.astype(np.int64) << 40) + position


def unique_ids(snps: pd.DataFrame) -> np.ndarray:
    """Each SNP's id; CHR:BP:A1:A2 where it has none or shares it; numbered if that repeats."""
    ids = snps["SNP"].copy()
    if (unclear := ids.duplicated(keep=False) | (ids == ".")).any():
        rows = snps[unclear].astype({"CHR": str, "BP": str})
        named = rows["CHR"] + ":" + rows["BP"] + ":" + rows["A1"] + ":" + rows["A2"]
        copy = named.groupby(named).cumcount()
        ids[unclear] = named.where(copy == 0, named + ":" + (copy + 1).astype(str))
    return ids.to_numpy()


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


def _drop(reasons: np.ndarray, unwanted: np.ndarray, reason: str) -> None:
    reasons[np.asarray(unwanted) & (reasons == KEPT)] = reason


def screen_snps(study: Study, bim: pd.DataFrame) -> pd.DataFrame:
    """All SNPs in genome order, with ROW in the filesets and the REASON if their name or place
    rules them out."""
    place = loci(bim["CHR"].to_numpy(), bim["BP"].to_numpy())
    order = np.argsort(place, kind="stable")
    snps, place = bim.take(order).reset_index(drop=True), place[order]
    snps["ID"], snps["ROW"] = unique_ids(snps), order
    chromosome, reasons = snps["CHR"].to_numpy(), np.full(len(snps), KEPT, object)

    if study.chr:
        _drop(reasons, ~np.isin(chromosome, _chosen_chromosomes(study.chr)), "not in --chr")
    for path, keeps in ((study.extract, True), (study.exclude, False)):
        if path:
            names = read_names(path)
            found = find_snps(snps, names)
            log.info(f"{path}: {found['name'].nunique():,} of {len(names):,} names match a SNP.")
            listed = np.isin(np.arange(len(snps)), found["row"])
            _drop(reasons, listed != keeps, "not in --extract" if keeps else "in --exclude")
    for source in study.exclude_range:
        on, starts, ends = read_ranges(source).T
        entered = np.searchsorted(np.sort(loci(on, starts)), place, "right")
        _drop(
            reasons, entered > np.searchsorted(np.sort(loci(on, ends)), place), "in --exclude-range"
        )
    _drop(reasons, (chromosome == chromosomes.UNPLACED) | (snps["BP"] <= 0), "unplaced")
    _drop(reasons, np.isin(chromosome, [chromosomes.X, chromosomes.XY]), "on X")
    _drop(reasons, chromosome > chromosomes.LAST_AUTOSOME, "on Y or MT")
    return snps.assign(REASON=reasons)


def scan_snps(
    study: Study, snps: pd.DataFrame, genotypes: Genotypes, model: NullModel, workers: Workers
) -> pd.DataFrame:
    """`snps` with N, FREQ, the score's Z and VARIANCE, and the REASON if their calls rule them
    out."""
    weights, terms = model.weights[:, None], model.basis.shape[1]
    traits = as_traits(np.column_stack([model.basis * weights, model.residuals, weights]))
    only_weights = as_traits(weights)
    rows, people = snps["ROW"].to_numpy(), len(weights)

    def scan(part: slice) -> np.ndarray:
        chunk = genotypes.read(rows[part])
        products = chunk.dosages().times(traits)
        squares = products[:, terms + 1] + 2 * chunk.homozygotes().times(only_weights)[:, 0]
        variance = squares - np.square(products[:, :terms]).sum(axis=1)
        variance[variance <= _EXPLAINED * squares] = np.nan
        return np.array([chunk.called, chunk.alleles, chunk.constant, products[:, terms], variance])

    affordable = workers.spare_bytes // (workers.threads * (people + genotypes.beds[0].people // 2))
    parts = split_evenly(len(rows), max(1, min(CHUNK, affordable)))
    called, alleles, constant, score, variance = np.hstack(workers.map(scan, parts))
    total = np.maximum(2 * called, 1)
    reasons = np.full(len(rows), KEPT, object)
    _drop(
        reasons, (people - called) / people > study.geno, f"missing rate over --geno {study.geno:g}"
    )
    _drop(reasons, constant == 1, "constant among the people analysed")
    minor = np.minimum(alleles, total - alleles) / total
    _drop(reasons, minor < study.maf, f"minor allele frequency under --maf {study.maf:g}")
    _drop(reasons, np.isnan(variance), "explained by the covariates")
    return snps.assign(
        N=called.astype(np.int64),
        FREQ=alleles / total,
        Z=score / np.sqrt(variance),
        VARIANCE=variance,
        REASON=reasons,
    )

"""A study that is summary statistics, with a reference panel for their linkage or without."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats.arrays import only_rows, stacked
from pathwaycli.formats.chromosomes import MT
from pathwaycli.formats.plink import Bed
from pathwaycli.formats.sumstats import Sumstats, with_z
from pathwaycli.options import Study
from pathwaycli.study.alleles import match_snps
from pathwaycli.study.cohort import normal_draws, reference_parts, score_parts
from pathwaycli.study.people import People
from pathwaycli.study.reference import (
    aligned,
    check_match_rate,
    compare_frequencies,
    read_candidates,
)
from pathwaycli.study.scan import SNP_BYTES, Facts, Genotyped, Scan, digest, finish_scan
from pathwaycli.study.scoring import drop_rare
from pathwaycli.study.snps import KEPT, drop, in_genome_order, screen_snps, unique_ids
from pathwaycli.workers import Workers

log = logging.getLogger(__name__)

_TEST = "p-values of summary statistics"
_LEAST_REFERENCE, _SMALL_REFERENCE = 50, 200  # People.
_ODD_N, _MANY_DROPPED = "N far from the rest", 0.2
_N_RATIO = 1.5  # To the median of the chromosome.
_SECRET_SNPS = 64
_ENOUGH = 100  # SNPs, to judge a whole file by.


def _refuse_filtered(study: Study, neg_log: pd.Series) -> None:
    """Even for height in half a million people, a quarter of the p-values are above 0.5."""
    count, large, largest = neg_log.count(), (neg_log < np.log(2)).sum(), np.exp(-neg_log.min())
    if (count >= 20 and largest <= 0.1) or (count >= 2 * _ENOUGH and large < 0.01 * count):
        raise PathwayError(
            f"{study.sumstats} seems to be filtered by significance: {large:,} of "
            f"{count:,} p-values are above 0.5, and the largest is {largest:.2g}. Every gene "
            "would seem associated. Give the whole file."
        )


def _drop_repeats(study: Study, snps: pd.DataFrame, same: list[str]) -> pd.DataFrame:
    """One row for each SNP of a table in genome order. It is dropped if its rows disagree."""
    neighbours = np.diff(snps["BP"]) == 0
    rows = np.r_[neighbours, False] | np.r_[False, neighbours]
    copies = pd.DataFrame({name: snps[name][rows] for name in [*same, "LOGP"]})
    copies = copies.sort_values("LOGP", kind="stable")  # A row without a p-value comes last.
    clash = copies.groupby(same)["LOGP"].transform("nunique") > 1
    if 2 * clash.sum() > len(snps) > _ENOUGH:
        raise PathwayError(
            f"Most SNPs in {study.sumstats} have several rows, with different p-values. "
            "Keep one trait and one test."
        )
    disagree, spare = np.zeros((2, len(snps)), bool)
    disagree[copies.index], spare[copies.index] = clash, copies.duplicated(same)
    drop(snps, disagree, "on several rows that disagree")
    return only_rows(snps, ~spare)


def _screen(study: Study, snps: pd.DataFrame) -> None:
    screen_snps(study, snps)
    drop(snps, snps["LOGP"].isna(), "no p-value")
    usual = np.full(len(snps), np.nan, np.float32)
    for start, stop in pairwise(np.searchsorted(snps["CHR"], range(MT + 2))):
        usual[start:stop] = snps["N"][start:stop].quantile(0.5)
    drop(snps, (snps["N"] * _N_RATIO < usual) | (snps["N"] > usual * _N_RATIO), _ODD_N)
    if (share := (snps["REASON"] == _ODD_N).mean()) > _MANY_DROPPED:
        log.warning(f"{share:.0%} of the SNPs have an {_ODD_N}. --column N=none would keep them.")


def _effective_size(study: Study, file: Sumstats, snps: pd.DataFrame, frequency: pd.Series) -> None:
    """With odds ratios, N counts cases and controls alike. Their errors tell what it is worth."""
    if study.sample_size:
        snps["N_EFF"] = np.float32(study.sample_size)
    elif file.has("OR") and not file.has("N_CASES", "N_CONTROLS"):
        sizes = 2 * (snps["Z"] / snps["BETA"]) ** 2 / (frequency * (1 - frequency))
        sizes = sizes[(snps["REASON"] == KEPT) & (snps["Z"].abs() > 1) & np.isfinite(sizes)]
        usual = sizes.median() if len(sizes) else np.nan
        relative = snps["N"] / snps["N"].median() if snps["N"].any() else 1
        snps["N_EFF"] = np.float32(usual) * relative


def scan_with_reference(
    study: Study,
    file: Sumstats,
    beds: list[Bed],
    people: People,
    reference: pd.DataFrame,
    workers: Workers,
) -> Scan:
    if (count := len(people.rows)) < _LEAST_REFERENCE:
        raise PathwayError(
            f"A reference of {count} people cannot show linkage. Give at least {_LEAST_REFERENCE}."
        )
    if count < _SMALL_REFERENCE:
        log.warning(f"A reference of {count} people shows linkage poorly. Prefer 500 or more.")
    rows, counts = read_candidates(file, reference, workers)
    workers.require(len(rows) * SNP_BYTES, f"{len(rows):,} SNPs that are in both files")
    matches = match_snps(reference, rows)
    check_match_rate(study, reference, counts, matches)
    _refuse_filtered(study, rows["LOGP"])
    snps = _drop_repeats(study, aligned(with_z(rows, file.path), reference, matches.pairs), ["ROW"])
    _screen(study, snps)
    parts = reference_parts(beds, people, np.ones(count), snps, digest(people.iids))
    panel = score_parts(study, parts, snps, workers)
    compare_frequencies(study, snps, panel)
    _effective_size(study, file, snps, panel["FREQ"])
    snps["FREQ"] = snps["FREQ"].where(snps.pop("SIGN") != 0)
    snps[["VARIANCE", "MISSING"]] = panel[["VARIANCE", "MISSING"]]
    # The file's build is the reference's too if their positions agree.
    build = file.build if rows["BP"].any() and not matches.moved else None
    unmatched = int(counts.sum()) - len(matches.pairs)
    facts = Facts("sumstats", _TEST, normal_draws(parts), unmatched=unmatched, build=build)
    scan = finish_scan(study, snps, facts, origin := Genotyped.of(parts, "", people))
    # With some genotypes, which a shared store does not show: the reference may be the cohort.
    calls = parts[0].genotypes.packed(scan.snps["ROW"].to_numpy()[:_SECRET_SNPS])
    secret = digest(np.array([scan.facts.key], object), calls)
    return replace(scan, origin=replace(origin, secret=secret))


def _within_memory(file: Sumstats, workers: Workers) -> Iterator[pd.DataFrame]:
    count = 0
    for piece in file.pieces(workers.stream):
        count += len(piece)
        workers.reserve(len(piece) * SNP_BYTES, f"The first {count:,} rows of {file.path}")
        yield piece


def scan_without_reference(study: Study, file: Sumstats, workers: Workers) -> Scan:
    rows = stacked(_within_memory(file, workers))
    count = len(rows)
    if not rows["BP"].any():
        raise PathwayError(
            f"{study.sumstats} has no positions. Add a reference that has them, with --bfile."
        )
    log.info(f"{len(rows):,} rows in {study.sumstats}.")
    _refuse_filtered(study, rows["LOGP"])
    snps = in_genome_order(with_z(rows, file.path))
    del snps["ROW"]
    snps = _drop_repeats(study, snps, ["CHR", "BP", "SNP", "A1", "A2"])
    if len(snps) < count:
        snps["ID"] = unique_ids(snps)
    _screen(study, snps)
    drop_rare(study, snps, np.minimum(snps["FREQ"], 1 - snps["FREQ"]))
    _effective_size(study, file, snps, snps["FREQ"])
    facts = Facts("sumstats", _TEST, "need a reference", most_perms=0, build=file.build)
    return finish_scan(study, snps, facts, None)

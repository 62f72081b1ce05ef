"""Summary statistics against their reference panel: which SNPs match, and which would mislead."""

import logging
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats.arrays import among
from pathwaycli.formats.chromosomes import MT
from pathwaycli.formats.sumstats import Sumstats
from pathwaycli.methods.pvalues import MEDIAN_CHI2
from pathwaycli.options import Study
from pathwaycli.study.alleles import Matches
from pathwaycli.study.snps import KEPT, drop, loci
from pathwaycli.workers import Workers

log = logging.getLogger(__name__)

_LEAST_MATCH_RATE = 0.05
_BATCH_ROWS = 500_000
_FREQUENCY_GAP = 0.15  # Between arcsines of square roots: 0.5 against 0.65, 0.01 against 0.06.
_LARGEST_FST = 0.03  # Europeans differ by 0.01 among themselves, and by 0.1 from East Asians.
_ENOUGH = 100  # SNPs, to judge the frequencies by.


def _batches(pieces: Iterable[pd.DataFrame], least: int) -> Iterator[pd.DataFrame]:
    held, rows = [], 0
    for piece in pieces:
        held.append(piece)
        if (rows := rows + len(piece)) >= least:
            batch, held, rows = pd.concat(held, ignore_index=True), [], 0
            yield batch
    if held:
        yield pd.concat(held, ignore_index=True)


def read_candidates(
    file: Sumstats, reference: pd.DataFrame, workers: Workers
) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows that share an id or a position with the reference, and all rows by chromosome."""
    ids = reference["SNP"][reference["SNP"] != "."].str.lower()
    places = loci(reference["CHR"].to_numpy(), reference["BP"].to_numpy())
    kept, counts = [], np.zeros(MT + 1, int)
    for batch in _batches(file.pieces(workers.stream), max(_BATCH_ROWS, len(reference) // 4)):
        place = loci(batch["CHR"].to_numpy(), batch["BP"].to_numpy())
        nearest = places.take(np.searchsorted(places, place), mode="clip")
        kept.append(batch[among(batch["SNP"].str.lower(), ids) | (nearest == place)])
        counts += np.bincount(batch["CHR"], minlength=len(counts))
    return pd.concat(kept, ignore_index=True), counts


def check_match_rate(
    study: Study, reference: pd.DataFrame, counts: np.ndarray, matches: Matches
) -> None:
    """Either side may be a part of the other: some chromosomes, or a targeted array."""
    theirs = np.bincount(reference["CHR"], minlength=len(counts))
    shared = (theirs > 0) & (counts > 0) if counts[1:].sum() > counts[0] else slice(None)
    matched = matches.pairs["known"].nunique()
    rate = matched / max(1, min(theirs[shared].sum(), counts[shared].sum()))
    summary = (
        f"{matched:,} of the {counts.sum():,} rows of {study.sumstats} match the reference's "
        f"{len(reference):,} SNPs: {rate:.1%} of what could, on the chromosomes of both"
    )
    if matches.other_alleles:
        summary += f". {matches.other_alleles:,} more have other alleles"
    if rate < _LEAST_MATCH_RATE:
        raise PathwayError(
            f"Only {summary}. Use the same ids (the reference has {reference['SNP'].iloc[0]!r}) or "
            "the same genome build, and the same letters for alleles."
        )
    log.info(f"{summary}.")
    if matches.moved:
        log.warning(
            "The statistics and the reference have different positions, as on two genome builds. "
            "SNPs are matched by id and placed by the reference, so --genes must be on its build."
        )


def compare_frequencies(study: Study, snps: pd.DataFrame, panel: pd.DataFrame) -> None:
    """Where the counted allele is in doubt, or the file gives the minor one's, compare minors."""
    given, ours, alleles = snps["FREQ"], panel["FREQ"], 2 * panel["N"]
    usable = (snps["REASON"] == KEPT) & given.notna()
    if not usable.any():
        log.info("The file has no allele frequencies, so the reference's ancestry is not checked.")
        return
    as_written = given.where(snps["SIGN"] >= 0, 1 - given)
    folded = (snps["SIGN"] == 0) | (as_written[usable].max() <= 0.5)
    as_given, reversed_ = (
        (side - ours)[usable & ~folded].abs().sum() for side in (given, 1 - given)
    )
    if 2 * reversed_ < as_given and usable.sum() >= _ENOUGH:
        log.warning(f"The frequencies in {study.sumstats} are those of the other allele, not A1's.")
        snps["FREQ"] = given = 1 - given
    given, ours = (side.where(~folded, np.minimum(side, 1 - side)) for side in (given, ours))
    # The gap has variance Fst / 2, plus the panel's noise. Its median ignores mislabelled SNPs.
    gap = np.arcsin(np.sqrt(given)) - np.arcsin(np.sqrt(ours))
    fst = 2 * (np.median(gap[usable] ** 2) / MEDIAN_CHI2 - 1 / (4 * alleles[usable].mean()))
    if usable.sum() >= _ENOUGH and fst > _LARGEST_FST:
        raise PathwayError(
            f"The reference is of another ancestry than {study.sumstats}: their allele frequencies "
            f"differ by an Fst of {fst:.2f}, and the limit is {_LARGEST_FST}. Choose people of the "
            "study's ancestry, with --bfile or --keep."
        )
    far = gap.abs() > _FREQUENCY_GAP + 1.5 / np.sqrt(alleles)
    drop(snps, far, "allele frequency far from the reference's")


def aligned(rows: pd.DataFrame, reference: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """The reference's SNPs, with the statistics turned to its A1. Unknown signs become NaN."""
    snps = reference.take(pairs["known"]).reset_index(drop=True)
    theirs = rows.take(pairs["new"]).reset_index(drop=True)
    sign = pairs["sign"].where(pairs["sign"] != 0).astype(np.float32)
    return snps.assign(
        **theirs[["N", "N_EFF", "SE", "LOGP"]],
        FREQ=theirs["FREQ"].where(pairs["sign"] >= 0, 1 - theirs["FREQ"]),
        BETA=theirs["BETA"] * sign,
        Z=theirs["Z"] * sign,
        SIGN=pairs["sign"],
    )

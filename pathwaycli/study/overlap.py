"""Whether two genotyped studies have people in common."""

import logging

import numpy as np
import pandas as pd

from pathwaycli.formats.chromosomes import X
from pathwaycli.formats.plink import MISSING
from pathwaycli.study.genotypes import Genotypes
from pathwaycli.study.scan import Genotyped, Scan
from pathwaycli.study.snps import loci

log = logging.getLogger(__name__)

_LEAST_MAF, _APART = 0.1, 100_000
_MOST_SNPS, _TELLING_SNPS = 256, 96
_BAND = 32  # SNPs whose calls fill one 64-bit word.
_SAME = 0.95  # Share of calls on which two samples of one person agree.


def _informative(scan: Scan, pairs: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
    """Common SNPs, and whether enough of them are unlinked to tell any two people apart."""
    snps = scan.snps.take(pairs["known"])
    common = (snps["CHR"] != X) & snps["FREQ"].between(_LEAST_MAF, 1 - _LEAST_MAF)
    pairs, snps = pairs[common.to_numpy()], snps[common]
    bins = loci(snps["CHR"].to_numpy(), snps["BP"].to_numpy()) // _APART
    apart = pairs.take(np.unique(bins, return_index=True)[1])
    pairs = apart if (telling := len(apart) >= _TELLING_SNPS) else pairs
    return pairs[:: -(-len(pairs) // _MOST_SNPS) or 1], telling


def _calls(scan: Scan, rows: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """People x SNPs, and their ids."""
    assert isinstance(scan.origin, Genotyped)
    people = scan.origin.people
    genotypes = Genotypes(scan.origin.parts[0].genotypes.beds, people["ROW"].to_numpy())
    return genotypes.dosages(scan.snps["ROW"].to_numpy()[rows]).T, people["IID"]


def _tell_apart(calls: np.ndarray) -> bool:
    """If a quarter of the SNPs does, strangers will not agree on nearly all of them."""
    return len(np.unique(calls[:, ::4], axis=0)) == len(calls)


def _same_keys(ours: object, theirs: object) -> pd.DataFrame:
    sides = (pd.DataFrame({"key": keys}).drop_duplicates().reset_index() for keys in (ours, theirs))
    return pd.merge(*sides, on="key")[["index_x", "index_y"]]


def shared_people(first: Scan, second: Scan, pairs: pd.DataFrame, names: str) -> list[str]:
    """Their ids in the first study. Ids alone prove nothing: many cohorts count from 1."""
    pairs, telling = _informative(first, pairs)
    if pairs.empty:
        log.warning(f"{names} share no common SNP, so people in both would go unnoticed.")
        return []
    (ours, ids), (theirs, other_ids) = _calls(first, pairs["known"]), _calls(second, pairs["new"])
    theirs = np.where((pairs["sign"].to_numpy() < 0) & (theirs != MISSING), 2 - theirs, theirs)
    telling = telling or (len(pairs) >= 2 * _BAND and all(map(_tell_apart, (ours, theirs))))
    if not telling:
        log.warning(f"{names} share few SNPs, so people in both are found only by their ids.")
    candidates = [_same_keys(ids, other_ids)]
    for start in range(0, len(pairs) - _BAND + 1 if telling else 0, _BAND):
        words = (
            (calls[:, start : start + _BAND] << 2 * np.arange(_BAND)).sum(axis=1)
            for calls in (ours, theirs)
        )
        candidates.append(_same_keys(*words))
    here, there = pd.concat(candidates).drop_duplicates().to_numpy().T
    called = (ours[here] != MISSING) & (theirs[there] != MISSING)
    same = (called & (ours[here] == theirs[there])).sum(axis=1) > _SAME * called.sum(axis=1)
    # On a few linked SNPs, strangers can agree, but not most of those who share an id.
    return sorted(set(ids.take(here[same]))) if telling or 2 * same.sum() > len(same) else []

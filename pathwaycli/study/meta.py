"""Several studies as one: the weighted Z of each SNP, in the observed data and every replicate."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.kernels.truncation import add_weighted
from pathwaycli.methods.artp import BLOCK
from pathwaycli.methods.pvalues import Scale, normal_neg_log_p
from pathwaycli.options import Study
from pathwaycli.study.alleles import match_snps
from pathwaycli.study.overlap import shared_people
from pathwaycli.study.scan import Facts, Member, Pooled, Scan, digest, finish_scan
from pathwaycli.study.snps import in_genome_order, screen_snps
from pathwaycli.study.source import BlockReader, Source

log = logging.getLogger(__name__)

_PLACE = ["CHR", "BP", "SNP", "A1", "A2"]
_ABSENT = -1
_SAME_STUDY = 0.99  # Correlation of z. Two large studies of height stay under it.
_OTHER_STRAND = 0.4  # Gap in frequency that contradicts the letters of an A/T or C/G SNP.
_LEAST_SHARED = 0.05


@dataclass(frozen=True)
class Contribution:
    name: str
    member: Member
    scan: Scan
    rows: np.ndarray  # The SNPs that it has replicates for.
    most_perms: int | None


def _usable_snps(study: Contribution) -> pd.DataFrame:
    snps = study.scan.snps.assign(Z_NORMAL=study.scan.z(), OWN=study.scan.snps.index).take(
        study.rows
    )
    if snps["Z"].isna().all():
        raise PathwayError(
            f"{study.name} has no signed statistics. --meta needs BETA, OR or Z, and alleles."
        )
    if not (snps["N_EFF"] > 0).any():
        raise PathwayError(f"{study.name} has no sample size. Make it again with --sample-size.")
    log.info(f"{study.name}: effective sample size {snps['N_EFF'].median():,.0f}.")
    if study.scan.facts.kind == "sumstats" and snps["N_EFF"].equals(snps["N"]):
        log.info("That is the file's N. For unequal cases and controls, give --sample-size.")
    usable = snps["Z"].notna() & (snps["N_EFF"] > 0)
    if not usable.all():
        log.info(f"{study.name}: {(~usable).sum():,} SNPs have no certain sign or no N.")
    return snps[usable].reset_index(drop=True)


def _join(pooled: pd.DataFrame, snps: pd.DataFrame, number: int, name: str) -> pd.DataFrame:
    """Add a study's ROW and signed root of N, and the SNPs that only it has."""
    matches = match_snps(pooled, snps)
    pairs = matches.pairs
    frequency = snps["FREQ"].to_numpy()[pairs["new"]]
    gap = pooled["FREQ"].to_numpy()[pairs["known"]] - np.where(
        pairs["sign"] < 0, 1 - frequency, frequency
    )
    doubtful = (pairs["sign"] == 0) | pairs["known"].duplicated(keep=False)
    used = pairs[~(doubtful | (pairs["palindromic"] & (np.abs(gap) > _OTHER_STRAND)))]
    own = snps.index.difference(pairs["new"])
    if number:
        log.info(
            f"{name}: {len(used):,} SNPs shared, {len(own):,} of its own, and "
            f"{len(pairs) - len(used):,} left out because their strand is in doubt."
        )
    if matches.moved:
        log.warning(f"{name} is on another genome build, so only its shared SNPs are used.")
        own = own[:0]
    elif number and len(used) < _LEAST_SHARED * min(len(pooled), len(snps)):
        log.warning(f"{name} shares few SNPs with the studies before it. Check ids and builds.")
    places = np.r_[used["known"], len(pooled) + np.arange(len(own))]
    added = snps.loc[own, [*_PLACE, "FREQ"]].astype({"FREQ": float})
    pooled = pd.concat(filter(len, [pooled, added]), ignore_index=True)
    rows, sign = snps.take(np.r_[used["new"], own]), np.r_[used["sign"], np.ones(len(own))]
    columns = {"ROW": rows["OWN"], "WEIGHT": sign * np.sqrt(rows["N_EFF"].astype(float))}
    columns |= {"Z": rows["Z_NORMAL"], "N": rows["N"]}
    return pooled.assign(
        **{f"{role}_{number}": pd.Series(v.to_numpy(), places) for role, v in columns.items()}
    )


def _refuse_overlap(
    first: Contribution, second: Contribution, pooled: pd.DataFrame, numbers: Sequence[int]
) -> None:
    shared = pooled.dropna(subset=[f"ROW_{number}" for number in numbers])
    signs = [np.sign(shared[f"WEIGHT_{number}"]) for number in numbers]
    ours, theirs = (shared[f"Z_{n}"] * sign for n, sign in zip(numbers, signs, strict=True))
    names = f"{first.name} and {second.name}"
    if len(shared) and (
        np.allclose(ours, theirs) or (len(shared) >= 20 and ours.corr(theirs) > _SAME_STUDY)
    ):
        raise PathwayError(f"{names} hold the same study. Give each study once.")
    if {first.scan.facts.kind, second.scan.facts.kind} != {"genotypes"}:
        return
    if first.member.from_disk or second.member.from_disk:
        log.info(f"{names} cannot be checked for people in common without their genotypes.")
        return
    known, new = (shared[f"ROW_{number}"].astype(int) for number in numbers)
    pairs = pd.DataFrame({"known": known, "new": new, "sign": signs[0] * signs[1]})
    if people := shared_people(first.scan, second.scan, pairs, names):
        raise PathwayError(
            f"{names} have {len(people):,} people in common, such as {people[0]!r}. The studies "
            "must be independent: make one of them again with --remove."
        )


def scan_meta(study: Study, studies: Sequence[Contribution]) -> Scan:
    tables = list(map(_usable_snps, studies))
    pooled = tables[0][[*_PLACE, "FREQ"]][:0]
    for number, (one, snps) in enumerate(zip(studies, tables, strict=True)):
        pooled = _join(pooled, snps, number, one.name)
    numbers = range(len(studies))
    for pair in combinations(numbers, 2):
        _refuse_overlap(studies[pair[0]], studies[pair[1]], pooled, pair)

    def each(role: str) -> np.ndarray:
        return np.nan_to_num([pooled.pop(f"{role}_{number}") for number in numbers])

    weights, z, sizes = each("WEIGHT"), each("Z"), each("N")
    effective = np.square(weights).sum(axis=0)
    weights /= np.sqrt(effective)  # Over the studies that have each SNP.
    z = (weights * z).sum(axis=0)
    for number in numbers:
        pooled[f"ROW_{number}"] = pooled[f"ROW_{number}"].fillna(_ABSENT).astype(np.int64)
        pooled[f"WEIGHT_{number}"] = weights[number]
    total = sizes.sum(axis=0)
    snps = in_genome_order(
        pooled.assign(
            N=np.where(total > 0, total, np.nan), N_EFF=effective, Z=z, LOGP=normal_neg_log_p(z)
        )
    )
    screen_snps(study, snps)
    bounds = [one.most_perms for one in studies if one.most_perms is not None]
    corrected = sum(one.scan.facts.deflation > 1 for one in studies)
    facts = Facts(
        "meta",
        f"weighted Z of {len(studies)} studies"
        + f", {corrected} after genomic control" * (corrected > 0),
        "are the same sum of each study's own",
        digest(np.array([one.scan.facts.key for one in studies], object)),
        most_perms=min(bounds, default=None),
        build=studies[0].scan.facts.build,
    )
    return finish_scan(study, snps, facts, Pooled([one.member for one in studies]))


class PooledScores:
    def __init__(self, snps: pd.DataFrame, sources: Sequence[Source], threads: int) -> None:
        self._snps, self._sources, self.scale = snps, sources, Scale.normal()
        self.row_bytes = sum(source.row_bytes for source in sources) + 4 * BLOCK * threads

    def open(self, rows: np.ndarray, columns: range) -> BlockReader:
        terms = []
        for number, source in enumerate(self._sources):
            own = self._snps[f"ROW_{number}"].to_numpy()[rows]
            if len(places := np.flatnonzero(own != _ABSENT)):
                weights = self._snps[f"WEIGHT_{number}"].to_numpy()[rows[places]]
                terms.append((source.open(own[places], columns), source.scale, weights, places))

        def read(block: int) -> np.ndarray:
            z = np.zeros((len(rows), BLOCK), np.float32)
            for read_own, scale, weights, places in terms:
                add_weighted(read_own(block), scale.normal_table, weights, places, z)
            return z

        return read

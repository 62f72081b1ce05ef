"""The enrichment score of gene sets (Wang 2007, Guo 2009), and its significance."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from pathwaycli.kernels.counting import work_space
from pathwaycli.kernels.enrichment import enrichment_scores
from pathwaycli.methods.groups import Groups

LOCUS = 1_000_000  # Base pairs within which a set's genes share one gene's weight.


def locus_shares(sets: Groups, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each member of each set, 1 over the set's genes within LOCUS of it, itself included."""

    def neighbours(genes: np.ndarray) -> np.ndarray:
        begun = np.searchsorted(np.sort(starts[genes]), ends[genes] + LOCUS, "right")
        return begun - np.searchsorted(np.sort(ends[genes]), starts[genes] - LOCUS)

    return 1 / np.concatenate([neighbours(genes) for genes in sets])


class Enrichment:
    """Scores sets that each leave out at least one of the `genes`."""

    def __init__(self, sets: Groups, genes: int, weight: float, shares: np.ndarray | None) -> None:
        self._sets, self._weight = sets, weight
        by_gene = np.argsort(sets.members, kind="stable")
        self._memberships = (
            np.r_[0, np.cumsum(np.bincount(sets.members, minlength=genes))].astype(np.uint32),
            np.repeat(np.arange(len(sets), dtype=np.uint32), sets.sizes)[by_gene],
            np.ones(len(by_gene)) if shares is None else shares[by_gene],
            sets.sizes,
        )

    def _walk(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = scores if self._weight == 1 else scores.astype(np.float64) ** self._weight
        return enrichment_scores(scores, weights, *self._memberships, work_space(scores.shape[1]))

    def scores(self, gene_scores: np.ndarray) -> np.ndarray:
        """From columns x genes to columns x sets."""
        return self._walk(gene_scores)[0]

    def leading_genes(self, gene_scores: np.ndarray) -> list[np.ndarray]:
        """Each set's genes up to its peak in one column, best first."""
        place = np.argsort(np.argsort(-gene_scores, kind="stable"))
        peaks = self._walk(gene_scores[None])[1]
        leading = (
            genes[place[genes] < peak] for genes, peak in zip(self._sets, peaks, strict=True)
        )
        return [genes[np.argsort(place[genes])] for genes in leading]


@dataclass(frozen=True)
class Significance:
    """A value per set. NES and Q are NaN where all its replicates have one score."""

    reached: np.ndarray  # Columns with an ES at or above the observed one, that one included.
    nes: np.ndarray
    q: np.ndarray


def significance(
    observed: np.ndarray, replicates: Callable[[], Iterable[np.ndarray]]
) -> Significance:
    """`replicates` yields the scores, replicates x sets, a piece at a time. It is called twice."""
    count, reached = 0, np.ones(len(observed), np.int64)
    total, squares, first = np.zeros((3, len(observed)))
    for piece in replicates():
        first = first if count else piece[0].astype(np.float64)
        offsets = piece - first  # Equal scores then give a spread of exactly 0.
        count += len(piece)
        reached += (piece >= observed).sum(axis=0)
        total += offsets.sum(axis=0)
        squares += np.einsum("ij,ij->j", offsets, offsets)
    varies = squares > 0
    mean, deviations = (first + total / count)[varies], (squares - total**2 / count)[varies]
    excess = observed[varies] - mean
    nes, q = np.full((2, len(observed)), np.nan)
    nes[varies] = excess / np.sqrt(deviations / max(1, count - 1))

    # A replicate is part of its own mean and spread, which pulls it in. So that Q compares like
    # with like, the observed score joins them too. That keeps the order of NES.
    mean = mean + excess / (count + 1)
    spread = np.sqrt(deviations + excess**2 * count / (count + 1))
    standardised = (observed[varies] - mean) / spread
    ascending = np.sort(standardised)
    above = np.ones(len(ascending))  # Each observed score counts itself.
    for piece in replicates():
        pooled = np.sort((piece[:, varies] - mean) / spread, axis=None)
        above += len(pooled) - np.searchsorted(pooled, ascending)
    observed_share = 1 - np.searchsorted(ascending, ascending) / max(1, len(ascending))
    rates = np.minimum.accumulate(above / (count * len(ascending) + 1) / observed_share)
    q[varies] = rates[np.searchsorted(ascending, standardised)]
    return Significance(reached, nes, q)

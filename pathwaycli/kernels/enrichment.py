"""Enrichment scores, and the gene scores of the nulls that need a loop.

Here a matrix has a row per column of the analysis, and a value per gene along each row.
"""

import numpy as np

from pathwaycli.kernels.counting import count_reaching
from pathwaycli.kernels.jit import kernel

_ROUNDING = 1e-12  # Heights closer than this are equal.
_TOP_SHARE = 6  # One SNP in six is placed before the genes still without one are filled.


@kernel
def enrichment_scores(
    scores: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    sets: np.ndarray,
    shares: np.ndarray,
    sizes: np.ndarray,
    work: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each set's ES in each row, and how many genes of row 0 come before its peak is passed.

    Gene g is in `sets[starts[g]:starts[g + 1]]`, with those `shares` of its weight. One walk down
    the sorted genes serves all sets.
    """
    rows, genes = scores.shape
    out, peaks = np.empty((rows, len(sizes)), np.float32), np.zeros(len(sizes), np.int64)
    reached, order = np.empty(genes, np.uint32), np.empty(genes, np.uint32)
    per_miss = 1 / (genes - sizes)
    per_weight, climbed, best = np.empty(len(sizes)), np.empty(len(sizes)), np.empty(len(sizes))
    for row in range(rows):
        per_weight[:] = climbed[:] = best[:] = 0
        for gene in range(genes):
            weight = np.float64(weights[row, gene])
            for at in range(starts[gene], starts[gene + 1]):
                per_weight[sets[at]] += weight * shares[at]
        for index, total in enumerate(per_weight):
            per_weight[index] = 1 / total if total > 0 else 0
        count_reaching(scores[row].astype(np.float64), work, reached)
        free = np.arange(genes + 1)  # Tied genes fill the places up to their common rank.
        for gene in range(genes):
            free[reached[gene]] -= 1
            order[free[reached[gene]]] = gene
        for gene in order:
            weight, met = np.float64(weights[row, gene]), reached[gene]
            for at in range(starts[gene], starts[gene + 1]):
                member_of = sets[at]
                # Every gene met steps down, so a member steps up by one miss more.
                climbed[member_of] += (
                    weight * shares[at] * per_weight[member_of] + per_miss[member_of]
                )
                height = climbed[member_of] - met * per_miss[member_of]
                if row == 0 and height > best[member_of] + _ROUNDING:
                    peaks[member_of] = met
                best[member_of] = max(best[member_of], height)
        for index, height in enumerate(best):
            out[row, index] = height if height > _ROUNDING else 0
    return out, peaks


@kernel
def rank_scores(
    evidence: np.ndarray,
    tie_break: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    tables: np.ndarray,
    work: np.ndarray,
) -> np.ndarray:
    """`tables[stratum, rank]` for each gene, ranked from 1 within its stratum by `evidence`.

    Genes that tie in `tie_break` too get the last of their ranks.
    """
    rows, genes = evidence.shape
    out = np.empty((rows, genes), np.float32)
    keys, ranks = np.empty(genes), np.empty(genes, np.uint32)
    for row in range(rows):
        for stratum in range(len(tables)):
            own = members[starts[stratum] : starts[stratum + 1]]
            for at, gene in enumerate(own):
                # The nudge is less than the gap between two float32 values.
                value, second = np.float64(evidence[row, gene]), np.float64(tie_break[row, gene])
                keys[at] = value + abs(value) * 2.0**-25 * second / (second + 10)
            count_reaching(keys[: len(own)], work, ranks)
            for at, gene in enumerate(own):
                out[row, gene] = tables[stratum, ranks[at]]
    return out


@kernel
def _largest(values: np.ndarray, members: np.ndarray, start: int, stop: int) -> np.float32:
    largest = np.float32(-1)
    for at in range(np.uint64(start), np.uint64(stop)):
        largest = max(largest, values[np.uint32(members[at])])
    return largest


@kernel
def rotated_maxima(
    twice: np.ndarray, starts: np.ndarray, members: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Each gene's largest value after each rotation. `twice` holds the values two times over."""
    out = np.empty((len(offsets), len(starts) - 1), np.float32)
    for row, offset in enumerate(offsets):
        rotated = twice[offset:]
        for gene in range(out.shape[1]):
            out[row, gene] = _largest(rotated, members, starts[gene], starts[gene + 1])
    return out


@kernel
def shuffled_maxima(
    descending: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    rng: np.random.Generator,
    rows: int,
) -> np.ndarray:
    """Each gene's largest value after each of `rows` uniform shuffles of values that are >= 0.

    Only a part of each shuffle is drawn: the places of the largest values, and then values for
    the places of genes that got none of those. The rest cannot be any gene's largest.
    """
    size, top = len(descending), len(descending) // _TOP_SHARE
    out = np.empty((rows, len(starts) - 1), np.float32)
    placed, rest = np.empty(size, np.float32), descending[top:].copy()
    for row in range(rows):
        placed[:] = -1
        for value in descending[:top]:
            place = np.uint32(rng.random() * size)
            while placed[place] >= 0:
                place = np.uint32(rng.random() * size)
            placed[place] = value
        for gene in range(out.shape[1]):
            out[row, gene] = _largest(placed, members, starts[gene], starts[gene + 1])
        left = len(rest)
        for gene in range(out.shape[1]):
            if out[row, gene] < 0:
                for at in range(starts[gene], starts[gene + 1]):
                    if placed[members[at]] < 0:
                        pick = np.uint32(rng.random() * left)
                        left -= 1
                        rest[pick], rest[left] = rest[left], rest[pick]
                        placed[members[at]] = rest[left]
                    out[row, gene] = max(out[row, gene], placed[members[at]])
    return out

"""The MinP algorithm: each column's rank at every cut, its best rank, and the rank of that."""

import numpy as np

from pathwaycli.kernels.jit import kernel
from pathwaycli.kernels.sorting import count_reaching, sort

TAIL_START, TAIL_END = 10, 250  # The best columns that the exponential tail is fitted to.
_TIE = 1e-12  # Relative gap between sums of logarithms that is only rounding.
_SMALLEST_P = float(np.finfo(np.float32).tiny)


@kernel
def _tail_scale(ordered: np.ndarray) -> float:
    """The mean of an exponential tail, from the spacings of the best values.

    -log of one valid p-value has scale 1, and a product has more. Less than 1 comes from ties
    or lumps, as with a rare allele or an outlier, and would make the tail absurdly steep.
    """
    end = min(TAIL_END, len(ordered))
    total = 0.0
    for rank in range(TAIL_START, end):
        total += rank * (ordered[rank - 1] - ordered[rank])
    return max(1.0, total / (end - TAIL_START))


@kernel
def min_p(
    sums: np.ndarray, tail: bool, p: np.ndarray, p_tail: np.ndarray
) -> tuple[int, int, float]:
    """Fill `p` and `p_tail` for every column, from one group's -log W at each cut.

    Returns, for column 0: the index of the winning cut, how many columns reach its MinP, and
    -log of its P_TAIL, which float32 may be too narrow for.
    """
    size = len(p)
    tail = tail and size > TAIL_START
    work, ordered = np.empty((3, size), np.uint32), np.empty(size)
    counts = np.empty(size, np.int32)
    # Minus the count. Past the tail's start it goes on as -10 - log(count / 10): no underflow.
    merit = np.full(size, -np.inf)
    winner, winning = 0, -np.inf
    for cut in range(len(sums)):
        order = sort(sums[cut, :size], work, ordered)
        count_reaching(ordered, order, _TIE, counts)
        if tail:
            scale = _tail_scale(ordered)
            for rank in range(TAIL_START - 1):
                column = order[rank]
                if counts[column] < TAIL_START:
                    excess = (ordered[counts[column] - 1] - ordered[TAIL_START - 1]) / scale
                    merit[column] = max(merit[column], excess - TAIL_START)
                    counts[column] = TAIL_START
        for column in range(size):
            merit[column] = max(merit[column], -np.float64(counts[column]))
        if merit[0] > winning:
            winner, winning = cut, merit[0]

    order = sort(merit, work, ordered)
    count_reaching(ordered, order, _TIE, counts)
    for column in range(size):
        p[column] = p_tail[column] = counts[column] / size
    observed = np.log(size / counts[0])
    if tail:
        for rank in range(TAIL_START - 1):
            column = order[rank]
            if counts[column] < TAIL_START:
                ratio = _log_min_p(merit[column]) - _log_min_p(ordered[TAIL_START - 1])
                strength = np.log(size / TAIL_START) - ratio
                p_tail[column] = max(np.exp(-strength), _SMALLEST_P)
                observed = strength if column == 0 else observed
    return winner, counts[0], observed


@kernel
def _log_min_p(merit: float) -> float:
    """log MinP, up to a constant."""
    return np.log(-merit / TAIL_START) if merit < -TAIL_START else -TAIL_START - merit

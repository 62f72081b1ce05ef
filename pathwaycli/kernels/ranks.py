"""The MinP algorithm: each column's rank at every cut, its best rank, and the rank of that."""

import numpy as np

from pathwaycli.kernels.jit import kernel

TAIL_START, TAIL_END = 10, 250  # The best columns that the exponential tail is fitted to.
_TIE = 1e-12  # Relative gap between sums of logarithms that is only rounding.
_BITS = 11
_SMALLEST_P = float(np.finfo(np.float32).tiny)


@kernel
def _shell_sort(values: np.ndarray, order: np.ndarray, start: int, stop: int) -> None:
    """Sort a stretch of `values`, largest first, and `order` with it."""
    gap = stop - start
    while gap > 1:
        gap = gap // 3 | 1
        for index in range(start + gap, stop):
            value, column = values[index], order[index]
            while index - gap >= start and values[index - gap] < value:
                values[index], order[index] = values[index - gap], order[index - gap]
                index -= gap
            values[index], order[index] = value, column


@kernel
def _sort(values: np.ndarray, work: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Put `values` into `ordered`, largest first, and return their columns.

    Two radix passes sort them by their place in the replicates' range. The few that share a
    place are then sorted by value.
    """
    size = len(values)
    keys, halfway, order = work[0], work[1], work[2]
    low = high = values[size - 1]
    for column in range(1, size):  # Column 0 may lie far outside.
        low, high = min(low, values[column]), max(high, values[column])
    last = 4.0**_BITS - 1
    scale = last / (high - low + _TIE)
    for column in range(size):
        keys[column] = np.int32(min(max((high - values[column]) * scale, 0.0), last))

    mask = np.uint32(2**_BITS - 1)
    fine, coarse = np.zeros(2**_BITS, np.uint32), np.zeros(2**_BITS, np.uint32)
    for key in keys:
        fine[key & mask] += 1
        coarse[key >> np.uint32(_BITS)] += 1
    fine_total = coarse_total = 0
    for digit in range(2**_BITS):
        fine[digit], fine_total = fine_total, fine_total + fine[digit]
        coarse[digit], coarse_total = coarse_total, coarse_total + coarse[digit]
    for column in range(size):
        digit = keys[column] & mask
        halfway[fine[digit]] = column
        fine[digit] += 1
    for column in halfway:
        digit = keys[column] >> np.uint32(_BITS)
        order[coarse[digit]] = column
        coarse[digit] += 1

    for place in range(size):
        ordered[place] = values[order[place]]
    for place in range(1, size):
        if ordered[place - 1] < ordered[place]:
            start, stop, key = place - 1, place + 1, keys[order[place]]
            while start > 0 and keys[order[start - 1]] == key:
                start -= 1
            while stop < size and keys[order[stop]] == key:
                stop += 1
            _shell_sort(ordered, order, start, stop)
    return order


@kernel
def _count_reaching(ordered: np.ndarray, order: np.ndarray, counts: np.ndarray) -> None:
    """For each column, how many are at least as large, itself included."""
    reached, below = 0, -np.inf
    for count in range(len(ordered), 0, -1):
        value = ordered[np.uint64(count - 1)]
        reached = count if value - below > _TIE * (1 + abs(value)) else reached
        counts[order[np.uint64(count - 1)]] = reached
        below = value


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
        order = _sort(sums[cut, :size], work, ordered)
        _count_reaching(ordered, order, counts)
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

    order = _sort(merit, work, ordered)
    _count_reaching(ordered, order, counts)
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

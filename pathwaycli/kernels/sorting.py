"""Sorting and ranking some thousands of floats, several times faster than NumPy 1.26."""

import numpy as np

from pathwaycli.kernels.jit import kernel

_BITS = 11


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
def sort(values: np.ndarray, work: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Put `values` into `ordered`, largest first, and return where each came from.

    Two radix passes sort them by their place in their range. The few that share a place are then
    sorted by value. `work` is uint32 scratch space, three times the size.
    """
    size = len(values)
    keys, halfway, order = work[0], work[1], work[2]
    low = high = values[size - 1]
    for column in range(1, size):  # Column 0 may lie far outside.
        low, high = min(low, values[column]), max(high, values[column])
    last = 4.0**_BITS - 1
    scale = last / (high - low + 1e-12)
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
def count_reaching(ordered: np.ndarray, order: np.ndarray, tie: float, counts: np.ndarray) -> None:
    """For each column, how many are at least as large, itself included, or within `tie`."""
    reached, below = 0, -np.inf
    for count in range(len(ordered), 0, -1):
        value = ordered[np.uint64(count - 1)]
        reached = count if value - below > tie * (1 + abs(value)) else reached
        counts[order[np.uint64(count - 1)]] = reached
        below = value

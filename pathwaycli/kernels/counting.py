"""Ranking one long row of floats, several times faster than NumPy 1.26 sorts it.

Indices are unsigned where it matters: numba tests every signed one for counting from the end.
"""

import numpy as np

from pathwaycli.kernels.jit import kernel
from pathwaycli.kernels.simd import larger, load, smaller, store

_CROWD = 8  # Values that may share a bucket.
_CACHED, _COARSE = 2**16, 250  # More values than stay in cache first go into a few buckets.
_STEP = 8


def work_space(size: int) -> np.ndarray:
    """Two rows of values, five half rows of uint32, and half a row for a stack."""
    return np.empty((5, size + 2 * _CROWD))


@kernel
def _extent(values: np.ndarray, start: int, stop: int, spare: np.ndarray) -> tuple[float, float]:
    """Of at least _STEP values. `spare` is overwritten."""
    lows = highs = load(values, stop - _STEP, _STEP)
    for at in range(start, stop - _STEP, _STEP):
        lows, highs = smaller(lows, load(values, at, _STEP)), larger(highs, load(values, at, _STEP))
    store(spare, 0, lows)
    store(spare, _STEP, highs)
    low, high = spare[0], spare[_STEP]
    for lane in range(1, _STEP):
        low, high = min(low, spare[lane]), max(high, spare[_STEP + lane])
    return low, high


@kernel
def count_reaching(values: np.ndarray, work: np.ndarray, counts: np.ndarray) -> None:
    """For each value, how many are at least as large, itself included.

    Values are dealt into buckets, largest first, and crowded buckets are dealt again until each
    holds a few or only ties. A look at its neighbours then ranks each value.
    """
    size, room = len(values), work.shape[1]
    padded, held, dealt = work[0], work[1], work[0, _CROWD:]
    words = work[2:].reshape(-1).view(np.uint32)
    order, held_order, buckets = words[:room], words[room:], words[2 * room :]
    places, reached = words[3 * room :], words[4 * room :]
    crowded = work[4][room // 2 + 1 :].view(np.int64)  # A stack of starts and stops.
    for at in range(_CROWD):
        padded[at], dealt[size + at] = np.inf, np.nan
    for at in range(size):
        dealt[at], order[at], reached[at] = values[at], at, 0

    crowded[0], crowded[1], waiting = 0, size, 2 * (size > _CROWD)
    while waiting:
        waiting -= 2
        start, stop = crowded[waiting], crowded[waiting + 1]
        # Without the first, which may be the observed value and lie far above.
        low, high = _extent(dealt, start + 1, stop, held)
        if low == high == dealt[start]:
            for at in range(np.uint64(start), np.uint64(stop)):
                reached[at] = stop
            continue
        length, low = stop - start, min(low, dealt[start])
        last, scale = length - 1 if length <= _CACHED else _COARSE, 1 / max(high - low, 1e-300)
        for at in range(length):
            held[at], held_order[at] = dealt[np.uint64(start + at)], order[np.uint64(start + at)]
        for at in range(length):
            # Test statistics crowd at the low end. The root spreads them.
            height = np.sqrt(np.float32((held[at] - low) * scale))
            buckets[at] = last - np.int32(height * np.float32(last)) if height < 1 else 0  # Or NaN.
        for bucket in range(last + 1):
            places[bucket] = 0
        for at in range(length):
            places[buckets[at]] += 1
        for bucket in range(last + 1):
            count, places[bucket] = places[bucket], start
            if count > _CROWD and count < length:
                crowded[waiting], crowded[waiting + 1] = start, start + count
                waiting += 2
            start += count
        for at in range(length):
            bucket = buckets[at]
            place = places[bucket]
            dealt[place], order[place], places[bucket] = held[at], held_order[at], place + 1

    for at in range(size):
        count = at + 1 - _CROWD
        for other in range(1, 2 * _CROWD):
            count += padded[at + other] >= padded[at + _CROWD]
        reached[at] = max(np.int64(reached[at]), count)
    for at in range(size):
        counts[order[at]] = reached[at]

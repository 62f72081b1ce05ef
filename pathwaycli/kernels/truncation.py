"""Rank truncated products: the sum of -log p over the K best rows of a group, in every column."""

import numpy as np

from pathwaycli.kernels.jit import aligned_zeros, kernel
from pathwaycli.kernels.simd import larger, load, smaller, store

Z_STEPS = 256  # Table entries per unit of z. Interpolation is then within 2e-6 of -log p.
_LANES = 64
_FLOAT32_ROUNDING = 2.0**-23


@kernel
def _sort_columns(rows: np.ndarray, size: int) -> None:
    """Sort each lane of `size` rows, largest first, by Batcher's merge exchange.

    Its comparisons do not depend on the data, so all lanes move together without a branch.
    """
    top = 1
    while 2 * top < size:
        top *= 2
    span = top
    while span:
        limit, phase, distance = top, 0, span
        while True:
            for count in range(size):
                low = (count & -span) + count + phase  # Those whose `span` bit equals `phase`.
                if low + distance >= size:
                    break
                a = load(rows, low * _LANES, _LANES)
                b = load(rows, (low + distance) * _LANES, _LANES)
                store(rows, low * _LANES, larger(a, b))
                store(rows, (low + distance) * _LANES, smaller(a, b))
            if limit == span:
                break
            limit, phase, distance = limit // 2, span, limit - span
        span //= 2


@kernel
def _of_z(size: float, table: np.ndarray) -> float:
    position = np.float64(size) * Z_STEPS
    cell = np.uint32(np.minimum(position, len(table) - 2))
    return table[cell] + (position - cell) * (table[cell + np.uint32(1)] - table[cell])


@kernel
def _of_p(p: float, table: np.ndarray) -> float:
    """A share of the columns gets its exact logarithm back, so that equal products can tie."""
    position = np.float64(p) * (len(table) - 1)
    count = np.uint32(position + 0.5)
    if abs(position - count) <= _FLOAT32_ROUNDING * position:
        return table[count]
    return -np.log(np.float64(p))


@kernel
def neg_log_p(values: np.ndarray, table: np.ndarray, are_z: bool) -> np.ndarray:
    """-log p of each value, as `cut_sums` sees it."""
    out = np.empty(len(values))
    for index, value in enumerate(values):
        out[index] = _of_z(abs(value), table) if are_z else _of_p(value, table)
    return out


@kernel
def add_weighted(
    z: np.ndarray, table: np.ndarray, weights: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    """Add to these `rows` of `out` the z-scores as `table` restates them, each row weighted."""
    for row in range(len(z)):
        source, target = z[row], out[rows[row]]
        for column in range(len(source)):
            value = source[column]
            target[column] += weights[row] * np.copysign(_of_z(abs(value), table), value)


@kernel
def cut_sums(
    values: np.ndarray,
    table: np.ndarray,
    are_z: bool,
    starts: np.ndarray,
    members: np.ndarray,
    cut_starts: np.ndarray,
    cuts: np.ndarray,
    first: int,
    sums: np.ndarray,
    best: np.ndarray,
) -> None:
    """Fill columns `first` onwards of `sums` (a row per cut) and `best` (a row per group).

    `values` holds z-scores or p-values. `best` gets the largest |z|, or minus the smallest p.
    """
    columns = values.shape[1]
    largest = 0
    for group in range(len(starts) - 1):
        largest = max(largest, starts[group + 1] - starts[group])
    rows = aligned_zeros(largest * _LANES, np.float32)
    total = aligned_zeros(_LANES, np.float64)
    sign = np.float32(1 if are_z else -1)
    for group in range(len(starts) - 1):
        size = starts[group + 1] - starts[group]
        for column in range(0, columns, _LANES):
            for row in range(size):
                value = load(values, members[starts[group] + row] * columns + column, _LANES)
                store(rows, row * _LANES, larger(value, value * np.float32(-1)) * sign)
            _sort_columns(rows, size)
            store(best, group * best.shape[1] + first + column, load(rows, 0, _LANES))
            total[:] = 0
            done = 0
            for cut in range(cut_starts[group], cut_starts[group + 1]):
                for row in range(done, cuts[cut]):
                    at = np.uint64(row * _LANES)
                    if are_z:
                        for lane in range(_LANES):
                            total[lane] += _of_z(rows[at + np.uint64(lane)], table)
                    else:
                        for lane in range(_LANES):
                            total[lane] += _of_p(-rows[at + np.uint64(lane)], table)
                done = cuts[cut]
                store(sums, cut * sums.shape[1] + first + column, load(total, 0, _LANES))

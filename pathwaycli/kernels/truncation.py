"""Rank truncated products: the sum of -log p over the K best rows of a group, in every column."""

from typing import Any

import numpy as np

from pathwaycli.kernels.jit import aligned_zeros, kernel
from pathwaycli.kernels.simd import Vector, larger, load, smaller, store, take, whole, with_sign
from pathwaycli.kernels.sorting import LANES, sort_columns

Z_STEPS = 256  # Table entries per unit of z. Interpolation is then within 2e-6 of -log p.
STEP = 16  # Values restated together.
_FLOAT32_ROUNDING = 2.0**-23
_COARSE = 2.0**14


@kernel
def _rounded(logs: Any) -> Any:
    """To multiples of 2**-38, whose sums are exact. A score of 0 then loses its rounding noise."""
    return logs + _COARSE - _COARSE


@kernel
def share_logs(columns: int) -> np.ndarray:
    """-log(count / columns) for each count. Built from those of primes, so that equal products
    have equal sums to the last bit."""
    logs = np.zeros(columns + 1)
    for prime in range(2, columns + 1):
        if logs[prime] == 0:
            power, log = prime, _rounded(np.log(prime))
            while power <= columns:
                for multiple in range(power, columns + 1, power):
                    logs[multiple] += log
                power *= prime
    return logs[columns] - logs


@kernel
def _of_z(sizes: Vector, table: np.ndarray) -> Vector:
    position = sizes * np.float64(Z_STEPS)
    cell = whole(smaller(position, np.float64(len(table) - 2)))
    low = take(table, 0, cell)
    return low + (position - cell) * (take(table, 1, cell) - low)


@kernel
def _of_p(rows: np.ndarray, size: int, table: np.ndarray, out: np.ndarray) -> None:
    """-log p of sorted rows of -p. Shares of the columns get theirs from `table`.

    Others, as from a fitted tail, are few and near the top. Each is mended singly. One more
    row of `out` notes how far down they go.
    """
    columns, end = np.float64(len(table) - 1), size * LANES
    for lane in range(0, LANES, STEP):
        odd_until = load(out, end + lane, STEP) * 0.0
        for at in range(lane, end, LANES):
            position = load(rows, at, STEP) * -columns
            count = whole(position + 0.5)
            store(out, at, take(table, 0, count))
            misfit = with_sign(position - count, 1.0) - position * _FLOAT32_ROUNDING
            here = position * 0.0 + (at + STEP)
            odd_until = larger(odd_until, with_sign(here, misfit))  # Negative for a share.
        store(out, end + lane, odd_until)
    for lane in range(LANES):
        for at in range(lane, int(out[end + lane]), LANES):
            position = rows[at] * -columns
            if abs(position - np.rint(position)) > position * _FLOAT32_ROUNDING:
                out[at] = _rounded(-np.log(-np.float64(rows[at])))


@kernel
def add_weighted(
    z: np.ndarray, table: np.ndarray, weights: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    """Add to these `rows` of `out` the z-scores as `table` restates them, with their signs and
    each row's weight. A row has a multiple of STEP values."""
    columns = z.shape[1]
    for row in range(len(z)):
        for column in range(0, columns, STEP):
            values, at = load(z, row * columns + column, STEP), rows[row] * columns + column
            restated = with_sign(_of_z(with_sign(values, np.float32(1)), table), values)
            store(out, at, restated * weights[row] + load(out, at, STEP))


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
    largest = deepest = 0
    for group in range(len(starts) - 1):
        largest = max(largest, starts[group + 1] - starts[group])
        deepest = max(deepest, cuts[cut_starts[group + 1] - 1])
    rows = aligned_zeros((largest + 1) * LANES, np.float32)
    logs = aligned_zeros((deepest + 1) * LANES, np.float64)
    sign = np.float32(1 if are_z else -1)
    for group in range(len(starts) - 1):
        size, depth = starts[group + 1] - starts[group], cuts[cut_starts[group + 1] - 1]
        for column in range(0, columns, LANES):
            for row in range(size):
                value = load(values, members[starts[group] + row] * columns + column, LANES)
                store(rows, row * LANES, with_sign(value, sign))
            sort_columns(rows, size, depth)
            store(best, group * best.shape[1] + first + column, load(rows, 0, LANES))
            if are_z:
                for at in range(0, depth * LANES, STEP):
                    store(logs, at, _rounded(_of_z(load(rows, at, STEP), table)))
            else:
                _of_p(rows, depth, table, logs)
            total, done = load(logs, 0, LANES), 1
            for cut in range(cut_starts[group], cut_starts[group + 1]):
                for row in range(done, cuts[cut]):
                    total = total + load(logs, row * LANES, LANES)
                done = cuts[cut]
                store(sums, cut * sums.shape[1] + first + column, total)

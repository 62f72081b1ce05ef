"""Sorting many columns side by side."""

import numpy as np

from pathwaycli.kernels.jit import kernel
from pathwaycli.kernels.simd import larger, load, smaller, store

LANES = 64  # Columns sorted together.
_STEP = 16


@kernel
def _sort_four(rows: np.ndarray, first: int, second: int, third: int, fourth: int) -> None:
    for lane in range(0, LANES, _STEP):
        a, b = load(rows, first * LANES + lane, _STEP), load(rows, second * LANES + lane, _STEP)
        c, d = load(rows, third * LANES + lane, _STEP), load(rows, fourth * LANES + lane, _STEP)
        a, b, c, d = larger(a, b), smaller(a, b), larger(c, d), smaller(c, d)
        a, b, c, d = larger(a, c), larger(b, d), smaller(a, c), smaller(b, d)
        store(rows, first * LANES + lane, a)
        store(rows, second * LANES + lane, larger(b, c))
        store(rows, third * LANES + lane, smaller(b, c))
        store(rows, fourth * LANES + lane, d)


@kernel
def _merge(rows: np.ndarray, size: int, start: int, width: int, wanted: int) -> None:
    """Merge the sorted halves of `width` rows, as far as row `wanted`."""
    quarter, end = width >> 2, start + width - 1
    for row in range(start, min(start + quarter, size - quarter)):
        mirror = end - (row - start)
        _sort_four(rows, row, row + quarter, min(mirror - quarter, size), min(mirror, size))
    # Each quarter now holds the right values. Finishing one before the next keeps it in cache.
    for block in range(start, min(start + width, wanted), 4):
        span = quarter
        while span > 1:
            if block & (span - 1) == 0:
                gap = max(1, span >> 2)
                for row in range(block, min(block + gap, size - gap)):
                    _sort_four(
                        rows, row, row + gap, min(row + 2 * gap, size), min(row + 3 * gap, size)
                    )
            span >>= 2


@kernel
def sort_columns(rows: np.ndarray, size: int, wanted: int) -> None:
    """Bring the `wanted` largest values of each lane to the top of `size` rows, in order.

    A bitonic network: its comparisons do not depend on the data, so all lanes move together. One
    more row must follow, which stands for all those that a power of two would have.
    """
    for lane in range(LANES):
        rows[size * LANES + lane] = -np.inf
    for start in range(0, size, 4):
        _sort_four(rows, start, min(start + 1, size), min(start + 2, size), min(start + 3, size))
        width = 8
        while width < 2 * size and (start + 4 >= size or (start + 4) & (width - 1) == 0):
            if (start & -width) + width // 2 < size:
                _merge(rows, size, start & -width, width, wanted if width >= size else size)
            width *= 2

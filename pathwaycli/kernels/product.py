"""Genotypes times traits, by table look-up.

Five people have 243 possible sums of dosage times trait. They are tabulated once for a tile of
columns; each SNP then costs one vector add for every five people. Narrow traits make wide tiles:
128 columns of 0/1 outcomes, 64 of int16 residuals, 16 of float64.
"""

import numpy as np

from pathwaycli.kernels.jit import aligned_zeros, kernel
from pathwaycli.kernels.packing import GROUP, PASS
from pathwaycli.kernels.simd import ROW_BYTES, load, load_like, load_row, store

ENTRIES = 3**GROUP
_STEP = ROW_BYTES // 8  # The narrowest tile.


@kernel
def _tabulate(traits: np.ndarray, offset: int, size: int, tables: np.ndarray) -> None:
    """Fill the tables of one run of people, in groups of `size`. It starts at `offset`."""
    lanes = ROW_BYTES // tables.itemsize
    for group in range(PASS):
        step = 1
        for person in range(group * size, (group + 1) * size):
            trait = load_row(traits, offset + person * traits.shape[1])
            for entry in range(group * ENTRIES, group * ENTRIES + 2 * step):
                store(tables, (entry + step) * lanes, load_row(tables, entry * lanes) + trait)
            step *= 3


@kernel
def _look_up(codes: np.ndarray, tables: np.ndarray, sums: np.ndarray) -> None:
    lanes = ROW_BYTES // tables.itemsize
    for snp in range(len(codes)):
        total = load_row(tables, codes[snp, 0] * lanes)
        for group in range(1, PASS):
            total = total + load_row(tables, (group * ENTRIES + codes[snp, group]) * lanes)
        store(sums, snp * lanes, load_like(sums, snp * lanes, total) + total)


@kernel
def multiply(
    codes: np.ndarray,
    group: int,
    missing_starts: np.ndarray,
    missing_people: np.ndarray,
    fill: np.ndarray,
    traits: np.ndarray,
    wide: np.dtype,
    loadings: np.ndarray,
    coefficients: np.ndarray,
    row_scale: np.ndarray,
    column_scale: np.ndarray,
    out: np.ndarray,
) -> None:
    """out = (genotypes @ traits - loadings @ coefficients) * row_scale * column_scale.

    A missing call counts as its SNP's `fill`. `traits` is padded to whole runs and whole tiles.
    The sum over any one run must fit the traits' type, and the sum over everyone must fit `wide`.
    """
    snps, columns = out.shape
    lanes = ROW_BYTES // traits.itemsize
    tables = aligned_zeros(PASS * ENTRIES * lanes, traits.dtype)
    sums, gaps = aligned_zeros(snps * lanes, wide), aligned_zeros(2 * lanes, wide)
    zero = load_like(gaps, lanes, load_row(tables, 0))
    for first in range(0, columns, lanes):
        for run in range(len(codes)):
            _tabulate(traits, run * group * PASS * columns + first, group, tables)
            _look_up(codes[run], tables, sums)
        for snp in range(snps):
            gap = zero
            for index in range(missing_starts[snp], missing_starts[snp + 1]):
                gap = gap + load_row(traits, missing_people[index] * columns + first)
            store(gaps, 0, gap)
            for lane in range(0, lanes, _STEP):
                column = first + lane
                score = load(gaps, lane, _STEP) * fill[snp] + load(sums, snp * lanes + lane, _STEP)
                for term in range(len(coefficients)):
                    fitted = load(coefficients, term * columns + column, _STEP)
                    score = score - fitted * loadings[snp, term]
                scaled = score * row_scale[snp] * load(column_scale, column, _STEP)
                store(out, snp * columns + column, scaled)
            store(sums, snp * lanes, zero)

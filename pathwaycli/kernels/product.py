"""Genotypes times traits, by table look-up.

Five people have 243 possible sums of dosage times trait. They are tabulated once for a tile of
columns; each SNP then costs one vector add for every five people. Narrow traits make wide tiles:
128 columns of 0/1 outcomes, 64 of int16 residuals, 16 of float64.
"""

import numpy as np

from pathwaycli.kernels.jit import aligned_zeros, kernel
from pathwaycli.kernels.packing import GROUP, PASS
from pathwaycli.kernels.simd import load_like, load_row, store

ENTRIES = 3**GROUP


@kernel
def _tabulate(traits: np.ndarray, offset: int, size: int, tables: np.ndarray) -> None:
    """Fill the tables of one run of people, in groups of `size`. It starts at `offset`."""
    lanes = len(load_row(tables, 0))
    for group in range(PASS):
        step = 1
        for person in range(group * size, (group + 1) * size):
            trait = load_row(traits, offset + person * traits.shape[1])
            for entry in range(group * ENTRIES, group * ENTRIES + 2 * step):
                store(tables, (entry + step) * lanes, load_row(tables, entry * lanes) + trait)
            step *= 3


@kernel
def _look_up(codes: np.ndarray, tables: np.ndarray, sums: np.ndarray) -> None:
    lanes = len(load_row(tables, 0))
    words, zero = codes.reshape(-1).view(np.uint64), load_row(tables, 0)
    for snp in range(len(codes)):
        total = zero
        for group in range(PASS):
            # Codes are cut from words: a load for each would compete with those of the tables.
            word = words[np.uint64(snp * (PASS // 8) + group // 8)]
            code = np.int64(word >> np.uint64(group % 8 * 8) & np.uint64(255))
            total = total + load_row(tables, (group * ENTRIES + code) * lanes)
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
    lanes = len(load_row(traits, 0))
    tables = aligned_zeros(PASS * ENTRIES * lanes, traits.dtype)
    sums = aligned_zeros(snps * lanes, wide)
    zero = load_like(sums, 0, load_row(tables, 0))
    for first in range(0, columns, lanes):
        for run in range(len(codes)):
            _tabulate(traits, run * group * PASS * columns + first, group, tables)
            _look_up(codes[run], tables, sums)
        for snp in range(snps):
            gap = zero
            for index in range(missing_starts[snp], missing_starts[snp + 1]):
                gap = gap + load_row(traits, missing_people[index] * columns + first)
            score = gap * fill[snp] + load_like(sums, snp * lanes, zero)
            for term in range(len(coefficients)):
                fitted = load_like(coefficients, term * columns + first, zero)
                score = score - fitted * loadings[snp, term]
            scaled = score * row_scale[snp] * load_like(column_scale, first, zero)
            store(out, snp * columns + first, scaled)
            store(sums, snp * lanes, zero)

"""Replicate traits: drawing them, and fitting the covariates to them again.

`bits` holds 32 random bits for each person and column. `order` lists the people cluster by
cluster, and `starts` gives where each cluster begins in it, with the end last.
"""

import numpy as np

from pathwaycli.kernels.jit import kernel
from pathwaycli.kernels.simd import load, store

_STEP = 32


@kernel
def random_words(states: np.ndarray, out: np.ndarray) -> None:
    """Fill each column of `out` from NumPy's generator SFC64, with that column of `states`.

    Side by side they are vectorised, and ten times as fast as NumPy's one.
    """
    a, b, c, counter = states[0].copy(), states[1].copy(), states[2].copy(), states[3].copy()
    for row in range(len(out)):
        words = out[row]
        for lane in range(len(words)):
            word = a[lane] + b[lane] + counter[lane] + np.uint64(row)
            a[lane] = b[lane] ^ b[lane] >> np.uint64(11)
            b[lane] = c[lane] + (c[lane] << np.uint64(3))
            c[lane] = (c[lane] << np.uint64(24) | c[lane] >> np.uint64(40)) + word
            words[lane] = word


@kernel
def _below(bits: int, limit: int) -> np.uint32:
    return np.uint32(np.uint64(bits) * np.uint64(np.uint32(limit)) >> np.uint64(32))


@kernel
def shuffle(
    values: np.ndarray, order: np.ndarray, starts: np.ndarray, bits: np.ndarray, out: np.ndarray
) -> None:
    """Put into each column of `out` a Fisher-Yates shuffle of `values` inside each cluster."""
    for cluster in range(len(starts) - 1):
        members = order[starts[cluster] : starts[cluster + 1]]
        for place, person in enumerate(members):
            for column in range(bits.shape[1]):
                other = members[_below(bits[person, column], place + 1)]
                out[person, column] = out[other, column]
                out[other, column] = values[person]


@kernel
def deal(
    status: np.ndarray, order: np.ndarray, starts: np.ndarray, bits: np.ndarray, out: np.ndarray
) -> None:
    """`shuffle` for 0 and 1, all columns at once: each person is a case with the chance of the
    cases left over the people left."""
    cases = np.empty(bits.shape[1], np.uint32)
    for cluster in range(len(starts) - 1):
        members = order[starts[cluster] : starts[cluster + 1]]
        cases[:] = status[members].sum()
        for place, person in enumerate(members):
            drawn, target = bits[person], out[person]
            for column in range(len(cases)):
                is_case = _below(drawn[column], len(members) - place) < cases[column]
                target[column] = is_case
                cases[column] -= np.uint32(is_case)


@kernel
def look_up(table: np.ndarray, bits: np.ndarray, out: np.ndarray) -> None:
    """Entries of a table of 65,536, chosen by 16 `bits` each."""
    for person in range(len(bits)):
        for column in range(bits.shape[1]):
            out[person, column] = table[bits[person, column]]


@kernel
def refit(
    traits: np.ndarray, expected: np.ndarray, basis: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Per column of `traits`: the coefficients on `basis`, and the residual sum of squares.

    `basis` is orthonormal under `weights`. Sums run over people in order, so that they do not
    depend on a BLAS or its threads.
    """
    people, terms = basis.shape
    columns = traits.shape[1]
    coefficients, squares = np.zeros((terms, columns)), np.zeros(columns)
    for column in range(0, columns, _STEP):
        for person in range(people):
            centred = load(traits, person * columns + column, _STEP) - expected[person]
            for term in range(terms):
                at = term * columns + column
                store(
                    coefficients, at, centred * basis[person, term] + load(coefficients, at, _STEP)
                )
        for person in range(people):
            residual = load(traits, person * columns + column, _STEP) - expected[person]
            for term in range(terms):
                fitted = load(coefficients, term * columns + column, _STEP)
                residual = residual - fitted * (weights[person] * basis[person, term])
            store(squares, column, residual * residual + load(squares, column, _STEP))
    return coefficients, squares

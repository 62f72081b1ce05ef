"""Replicate traits: shuffling them, and fitting the covariates to them again."""

import numpy as np

from pathwaycli.kernels.jit import kernel
from pathwaycli.kernels.simd import load, store

_STEP = 32


@kernel
def shuffle(values: np.ndarray, uniforms: np.ndarray, out: np.ndarray) -> None:
    """Put into each column of `out` the Fisher-Yates shuffle that its `uniforms` choose."""
    for person in range(len(values)):
        for column in range(out.shape[1]):
            other = np.uint32(uniforms[person, column] * (person + 1))
            out[person, column] = out[other, column]
            out[other, column] = values[person]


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

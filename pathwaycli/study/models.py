"""The trait's model without any SNP, and the tests of one SNP against it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import linalg, special
from scipy.linalg.blas import dgemv

from pathwaycli.errors import PathwayError
from pathwaycli.methods.pvalues import Scale, normal_neg_log_p, t_neg_log_p

log = logging.getLogger(__name__)

_REDUNDANT = 1e-7  # Share of a column's spread that must be its own.
_LEAST_WEIGHT = 1e-12
_LARGEST_Z = 64  # Tables reach at least this far.
TEST_NAMES = {
    "linear": "linear regression t test; replicates permute the residuals",
    "trend": "Cochran-Armitage trend test; replicates permute case status",
    "logistic": "logistic score test; replicates draw case status from the fitted model",
}


@dataclass(frozen=True)
class NullModel:
    """For dosages g, the score is g'residuals, with variance g'Wg - |basis'Wg|^2.

    W holds the `weights`, under which `basis` is orthonormal. Their ratio, score over root
    variance, is the z-score of all SNP matrices.
    """

    kind: Literal["linear", "trend", "logistic"]
    residuals: np.ndarray
    expected: np.ndarray  # Of a replicate trait: 0 where that is a residual.
    weights: np.ndarray
    basis: np.ndarray

    @property
    def df(self) -> int:
        return len(self.basis) - self.basis.shape[1] - 1

    def neg_log_p(self, z: np.ndarray) -> np.ndarray:
        if self.kind == "linear":
            return t_neg_log_p(z**2 / (self.df + 1), self.df)
        return normal_neg_log_p(z)

    def chi_square(self, z_squared: np.ndarray) -> np.ndarray:
        """The square of the assoc table's Z, which for a quantitative trait is Student's t."""
        if self.kind != "linear":
            return z_squared
        return z_squared * self.df / np.maximum(self.df + 1 - z_squared, 1e-6)

    def scale(self) -> Scale:
        largest = np.sqrt(self.df + 1 if self.kind == "linear" else len(self.basis) + _LARGEST_Z**2)
        return Scale(self.neg_log_p(Scale.z_grid(largest)), are_z=True)

    def effects(self, z: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """BETA and SE: least squares, or the log odds ratio one Newton step from zero."""
        error = variance**-0.5
        if self.kind != "linear":
            return z * error, error
        error = error * self.weights[0]
        return z * error, error * np.sqrt(np.maximum(self.df + 1 - z**2, 1e-15) / self.df)


def _project(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Through SciPy's BLAS: NumPy 1.26 ships one that is wrong on some newer processors."""
    return dgemv(1, basis, dgemv(1, basis, values, trans=1))


def _orthonormal(people: int, covariates: Sequence[tuple[str, np.ndarray]]) -> np.ndarray:
    """A basis of the intercept and the covariates, less those that earlier ones explain."""
    basis = np.empty((people, len(covariates) + 1), order="F")
    basis[:, 0] = people**-0.5
    used: list[str] = []
    for name, values in covariates:
        own = values - values[0]
        own = own / (np.abs(own).max() or 1)
        spread = linalg.norm(own)
        for _ in range(2):  # The second pass removes the first one's rounding.
            own = own - _project(basis[:, : len(used) + 1], own)
        if linalg.norm(own) <= _REDUNDANT * spread:
            log.info(f"Covariate {name} dropped: it is constant or follows from the others.")
        else:
            used.append(name)
            basis[:, len(used)] = own / linalg.norm(own)
    if used:
        log.info(f"{len(used)} covariates: {', '.join(used)}.")
    return basis[:, : len(used) + 1]


def _weighted(basis: np.ndarray, weights: np.ndarray) -> np.ndarray:
    root = np.sqrt(weights)[:, None]
    return linalg.qr(basis * root, mode="economic")[0] / root


def _fit_logistic(status: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Fitted risks, by Newton's method. A level with only cases or only controls nears 1 or 0."""

    def deviance(logits: np.ndarray) -> float:
        return 2 * np.logaddexp(0, (1 - 2 * status) * logits).sum()

    logits = np.full(len(status), special.logit(status.mean()))
    for _ in range(100):
        risk = special.expit(logits)
        weights = np.maximum(risk * (1 - risk), _LEAST_WEIGHT)
        step, before = _project(_weighted(basis, weights), status - risk), deviance(logits)
        while deviance(logits + step) > before + 1e-8:
            step /= 2
        logits = logits + step
        if before - deviance(logits) < 1e-8:
            break
    return special.expit(logits)


def fit_null_model(
    trait: np.ndarray, binary: bool, covariates: Sequence[tuple[str, np.ndarray]]
) -> NullModel:
    people = len(trait)
    basis = _orthonormal(people, covariates)
    terms = basis.shape[1]
    if people < terms + 2:
        raise PathwayError(
            f"{people} people are left, and a test with {terms - 1} covariates needs {terms + 2}. "
            "The log shows where the others were dropped."
        )
    centred = trait - trait.mean()
    kind: Literal["linear", "trend", "logistic"]
    if binary:
        kind = "logistic" if terms > 1 else "trend"
        expected = _fit_logistic(trait, basis) if terms > 1 else np.full(people, trait.mean())
        residuals = trait - expected
        weights = np.maximum(expected * (1 - expected), _LEAST_WEIGHT)
    else:
        kind, expected = "linear", np.zeros(people)
        residuals = centred - _project(basis, centred)
        weights = np.full(people, linalg.norm(residuals) ** 2 / (people - terms))
    if linalg.norm(residuals) < 1e-5 * linalg.norm(centred):
        raise PathwayError(
            "The covariates predict the trait perfectly, so nothing is left to test. "
            "If the trait is among them, choose the others with --covar-name."
        )
    return NullModel(
        kind, residuals, expected, weights, np.ascontiguousarray(_weighted(basis, weights))
    )

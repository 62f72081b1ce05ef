"""The trait's model without any SNP, and the tests of one SNP against it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import linalg, special
from scipy.linalg.blas import dgemv

from pathwaycli.errors import PathwayError
from pathwaycli.methods.pvalues import normal_neg_log_p, t_neg_log_p

log = logging.getLogger(__name__)

Kind = Literal["linear", "matched", "trend", "logistic", "weighted", "normal"]
Covariates = Sequence[tuple[str, np.ndarray]]

_REDUNDANT = 1e-7  # Share of a column's spread that must be its own.
_LEAST_WEIGHT = 1e-12
# Clusters can be covariates only if they are few and large. Else their fitted effects are noise.
_MOST_DUMMIES, _PEOPLE_PER_DUMMY = 200, 20
_PRIOR_PEOPLE = 10  # Draws the variance of a small cluster towards that of all.
TESTS = {
    "linear": ("linear regression t test", "permute the residuals"),
    "matched": ("t test of case status within clusters", "permute the residuals"),
    "weighted": ("linear regression test, weighing clusters by their variance", ""),
    "trend": ("Cochran-Armitage trend test", "permute case status"),
    "logistic": ("logistic score test", "draw case status from the fitted model"),
}


@dataclass(frozen=True)
class NullModel:
    """For dosages g, the score is g'residuals, with variance g'Wg - |basis'Wg|^2.

    W holds the `weights`, under which `basis` is orthonormal. Their ratio, score over root
    variance, is the z-score of all SNP matrices. The first column of `basis` is the intercept.
    With several `clusters`, each one's own intercept takes its place.

    Under "weighted", W is each cluster's inverse variance, and `residuals` are multiplied by it.
    The kind "normal" has no trait. It gives the linkage of a reference to normal draws.
    """

    kind: Kind
    residuals: np.ndarray
    expected: np.ndarray  # Of a replicate trait: 0 where that is a residual.
    weights: np.ndarray
    basis: np.ndarray
    clusters: np.ndarray  # Numbered from 0. Permutation stays inside them.

    @property
    def df(self) -> int:
        return len(self.basis) - self.basis.shape[1] - int(self.clusters.max()) - 1

    @property
    def by_least_squares(self) -> bool:
        return self.kind in ("linear", "matched")

    def neg_log_p(self, z: np.ndarray) -> np.ndarray:
        if self.by_least_squares:
            return t_neg_log_p(z**2 / (self.df + 1), self.df)
        return normal_neg_log_p(z)

    @property
    def scale_name(self) -> tuple[str, int]:
        """The arguments of `Scale.named`."""
        if self.kind == "normal":
            return "reference", self.df
        return ("correlation", self.df) if self.by_least_squares else ("normal", len(self.basis))

    def effects(self, z: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """BETA and SE: least squares, or the log odds ratio one Newton step from zero."""
        error = variance**-0.5 * (self.weights[0] if self.kind == "linear" else 1)
        if not self.by_least_squares:
            return z * error, error
        return z * error, error * np.sqrt(np.maximum(self.df + 1 - z**2, 1e-15) / self.df)


def cluster_means(values: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """For each person, the mean of their cluster."""
    return (np.bincount(clusters, values) / np.bincount(clusters))[clusters]


def fit_as_dummies(clusters: np.ndarray) -> bool:
    return clusters.max() < max(2, min(_MOST_DUMMIES, len(clusters) // _PEOPLE_PER_DUMMY))


def _dummies(clusters: np.ndarray) -> Covariates:
    return [("", 1.0 * (clusters == cluster)) for cluster in range(1, clusters.max() + 1)]


def _project(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Through SciPy's BLAS: NumPy 1.26 ships one that is wrong on some newer processors."""
    return dgemv(1, basis, dgemv(1, basis, values, trans=1))


def _orthonormal(covariates: Covariates, clusters: np.ndarray) -> np.ndarray:
    """A basis of the intercept and of the covariates' parts inside clusters, less those that
    earlier ones explain. Only covariates with a name are logged."""
    people = len(clusters)
    basis = np.empty((people, len(covariates) + 1), order="F")
    basis[:, 0] = people**-0.5
    used: list[str] = []
    for name, values in covariates:
        own = values - values[0]
        own = own / (np.abs(own).max() or 1)
        spread = linalg.norm(own)
        own = own - cluster_means(own, clusters)
        for _ in range(2):  # The second pass removes the first one's rounding.
            own = own - _project(basis[:, : len(used) + 1], own)
        if linalg.norm(own) > _REDUNDANT * spread:
            used.append(name)
            basis[:, len(used)] = own / linalg.norm(own)
        elif name:
            log.info(f"Covariate {name} dropped: it is constant or follows from the others.")
    if named := list(filter(None, used)):
        log.info(f"{len(named)} covariates: {', '.join(named)}.")
    return basis[:, : len(used) + 1]


def _with_dummies(basis: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    covariates = [*_dummies(clusters), *(("", column) for column in basis.T[1:])]
    return _orthonormal(covariates, np.zeros_like(clusters)) if clusters.any() else basis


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


def _check_size(people: int, terms: int) -> None:
    if people < terms + 2:
        raise PathwayError(
            f"{people} people are left, and a test with {terms - 1} covariates and clusters needs "
            f"{terms + 2}. The log shows where the others were dropped."
        )


def fit_null_model(
    trait: np.ndarray, binary: bool, covariates: Covariates, clusters: np.ndarray
) -> NullModel:
    people, basis = len(trait), _orthonormal(covariates, clusters)
    terms = basis.shape[1] + int(clusters.max())
    _check_size(people, terms)
    expected = cluster_means(trait, clusters)
    residuals = trait - expected
    kind: Kind
    if binary and basis.shape[1] == 1:
        kind, sizes = "trend", np.bincount(clusters)[clusters]
        # Mantel's correction, which doubles the variance of a matched pair.
        finite = sizes / np.maximum(sizes - 1, 1) if clusters.any() else 1
        weights = np.maximum(expected * (1 - expected) * finite, _LEAST_WEIGHT)
    elif binary and fit_as_dummies(clusters):
        kind, basis, clusters = "logistic", _with_dummies(basis, clusters), np.zeros_like(clusters)
        expected = _fit_logistic(trait, basis)
        residuals = trait - expected
        weights = np.maximum(expected * (1 - expected), _LEAST_WEIGHT)
    else:
        kind, expected = "matched" if binary else "linear", np.zeros(people)
        residuals = residuals - _project(basis, residuals)
        weights = np.full(people, linalg.norm(residuals) ** 2 / (people - terms))
    if linalg.norm(residuals) <= 1e-5 * linalg.norm(trait - trait.mean()):
        raise PathwayError(
            "The covariates or clusters predict the trait perfectly, so nothing is left to test. "
            "If the trait is among them, choose the others with --covar-name."
        )
    basis = np.ascontiguousarray(_weighted(basis, weights))
    return NullModel(kind, residuals, expected, weights, basis, clusters)


def weigh_clusters(model: NullModel) -> NullModel:
    """Permutation keeps each cluster's own variance. Normal draws need it in the test."""
    if model.kind != "linear" or not model.clusters.any():
        return model
    pooled, sizes = model.weights[0], np.bincount(model.clusters)
    squares = np.bincount(model.clusters, model.residuals**2)
    variances = (squares + _PRIOR_PEOPLE * pooled) / (sizes - 1 + _PRIOR_PEOPLE)
    weights = np.where(squares > _REDUNDANT * pooled, 1 / variances, _LEAST_WEIGHT)[model.clusters]
    basis = np.ascontiguousarray(_weighted(model.basis, weights))
    residuals = model.residuals - _project(basis, weights * model.residuals)
    return replace(
        model, kind="weighted", residuals=weights * residuals, weights=weights, basis=basis
    )


def reference_model(covariates: Covariates, clusters: np.ndarray) -> NullModel:
    one = np.zeros_like(clusters)
    basis = np.ascontiguousarray(_orthonormal([*_dummies(clusters), *covariates], one))
    _check_size(*basis.shape)
    return NullModel(
        "normal", np.zeros(len(one)), np.zeros(len(one)), np.ones(len(one)), basis, one
    )

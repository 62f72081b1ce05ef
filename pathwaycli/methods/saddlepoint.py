"""Tail probabilities of a score where the normal curve fails: rare alleles with few cases or a
skewed trait.

The score is a sum of centred dosages times residuals. Dosages take three values, so one table of
the residuals' cumulant generating function K serves every SNP at a fixed cost.
"""

import numpy as np
from scipy import special

from pathwaycli.methods.pvalues import normal_neg_log_p

_LEAST_Z = 1  # Below it the normal curve serves, and the formula divides by nearly zero.
_STEP = 0.002  # Of the table, in asinh of K's argument.
_GRID = np.sinh((np.arange(-3000, 3000) + 0.5) * _STEP)
_NEWTON_STEPS = 24


def _binned(values: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the share of the values in each bin."""
    bins = np.unique(np.rint(values / width), return_inverse=True)[1]
    return np.bincount(bins, values) / np.bincount(bins), np.bincount(bins) / len(values)


class Saddlepoint:
    """Built from K and its two derivatives on the grid, for residuals of variance 1."""

    def __init__(self, cumulants: np.ndarray) -> None:
        # These ratios are nearly flat, so they keep their digits when interpolated near zero.
        self._tables = cumulants / [_GRID**2, _GRID, np.ones(len(_GRID))]

    @staticmethod
    def of_residuals(residuals: np.ndarray) -> "Saddlepoint":
        values, shares = _binned(residuals / residuals.std(), 0.02)
        values = values - (shares * values).sum()
        values = values / np.sqrt((shares * values**2).sum())
        exponents = _GRID[:, None] * values + np.log(shares)
        k = special.logsumexp(exponents, axis=1)
        tilted = np.exp(exponents - k[:, None])
        mean = (tilted * values).sum(axis=1)
        return Saddlepoint(
            np.array([k, mean, (tilted * (values - mean[:, None]) ** 2).sum(axis=1)])
        )

    @staticmethod
    def of_risks(risks: np.ndarray) -> "Saddlepoint":
        """For case status less its fitted risk, averaged over the people."""
        logits, shares = _binned(special.logit(risks.clip(1e-12, 1 - 1e-12)), 0.05)
        risks = special.expit(logits)
        spread = np.sqrt((shares * risks * (1 - risks)).sum())
        shift = _GRID[:, None] / spread
        tilted = special.expit(logits + shift)
        terms = [
            np.logaddexp(0, logits + shift) - np.logaddexp(0, logits) - shift * risks,
            (tilted - risks) / spread,
            tilted * (1 - tilted) / spread**2,
        ]
        return Saddlepoint(np.array([(term * shares).sum(axis=1) for term in terms]))

    def _cumulants(self, t: np.ndarray, dosages: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Of the scores, with two derivatives."""
        at = t * dosages
        position = (np.arcsinh(at) / _STEP + (len(_GRID) - 1) / 2).clip(0, len(_GRID) - 1.001)
        cell = position.astype(int)
        low, high = self._tables[:, cell], self._tables[:, cell + 1]
        values = ((low + (position - cell) * (high - low)) * counts * dosages**2).sum(axis=1)
        return values * [t**2, t, np.ones(len(t))]

    def _log_tail(self, z: np.ndarray, dosages: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """ln P(score >= z), by Barndorff-Nielsen's formula. -inf where the score cannot reach z."""
        low, high = np.zeros(len(z)), _GRID[-1] / np.abs(dosages).max(axis=0)
        reachable = self._cumulants(high, dosages, counts)[1] > z
        t, unsolved = np.minimum(z, high / 2), np.flatnonzero(reachable)
        for _ in range(_NEWTON_STEPS):
            at = unsolved
            _, mean, variance = self._cumulants(t[at], dosages[:, at], counts[:, at])
            excess = mean - z[at]
            low[at], high[at] = np.where(excess < 0, (t[at], high[at]), (low[at], t[at]))
            newton = t[at] - excess / np.maximum(variance, 1e-100)
            # Far up an exponential, Newton's steps are short. Halving is faster there.
            trusted = (low[at] <= newton) & (newton <= high[at]) & (excess < z[at])
            t[at] = np.where(trusted, newton, (low[at] + high[at]) / 2)
            unsolved = at[np.abs(excess) > 1e-4 * z[at]]
        k, _, variance = self._cumulants(t, dosages, counts)
        w = np.sqrt(2 * np.maximum(t * z - k, 1e-100))
        adjusted = w + np.log(t * np.sqrt(np.maximum(variance, 1e-100)) / w) / w
        # Chernoff's bound takes over at the end of the score's range, where the formula fails.
        return np.where(reachable, np.minimum(special.log_ndtr(-adjusted), -(w**2) / 2), -np.inf)

    def neg_log_p(self, z: np.ndarray, copies: np.ndarray) -> np.ndarray:
        """Two-sided. `copies` counts each SNP's people with 0, 1 and 2 copies of the allele."""
        result, far = normal_neg_log_p(z), np.abs(z) > _LEAST_Z
        counts, size = copies[:, far], np.abs(z[far])
        dosages = np.arange(3)[:, None] - (counts[1] + 2 * counts[2]) / counts.sum(axis=0)
        dosages = dosages / np.sqrt((counts * dosages**2).sum(axis=0))
        tails = -np.logaddexp(*(self._log_tail(size, side * dosages, counts) for side in (1, -1)))
        # A score at the very end of its range: every carrier is a case, say.
        bound = np.minimum(self._edge(size, dosages, counts), result[far])
        result[far] = np.where(np.isfinite(tails), tails.clip(min=0), bound)
        return result

    def _edge(self, z: np.ndarray, dosages: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """-ln of the chance of the score's extreme on its longer side."""
        t = _GRID[-1] / np.abs(dosages).max(axis=0)
        ends = np.array([self._cumulants(t, side * dosages, counts) for side in (1, -1)])
        k, mean, _ = ends[ends[:, 1].argmax(axis=0), :, np.arange(len(z))].T
        return t * mean - k

"""Replicates of a trait under the null."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from pathwaycli.kernels.packing import RUN, padded
from pathwaycli.kernels.traits import deal, look_up, refit, shuffle
from pathwaycli.methods.artp import BLOCK
from pathwaycli.methods.seeds import generator, random_bits
from pathwaycli.study.models import NullModel, cluster_means

# Rounding adds an error to z of 0.29 / (units per standard deviation), rms: 0.007 at this floor.
_LEAST_UNITS = 40


def to_integers(residuals: np.ndarray) -> np.ndarray:
    """Residuals as the narrowest integers that keep z accurate and cannot overflow a sum."""
    ordered = np.sort(residuals)
    # The worst run holds the most extreme people, each with two copies and rounded outwards.
    worst = 2 * max(ordered[-RUN:].clip(min=0).sum(), -ordered[:RUN].clip(max=0).sum())
    short = (2**15 - 1 - RUN) / worst
    fits_int32 = (2**31 - 1 - len(residuals)) / np.abs(residuals).sum()
    if (units := min(short, fits_int32)) * residuals.std() >= _LEAST_UNITS:
        return np.rint(residuals * units).astype(np.int16)
    return np.rint(residuals * (2**31 - 1 - RUN) / worst).astype(np.int32)


@cache
def _normal_quantiles() -> np.ndarray:
    """As integers, of which a whole run of the largest still fits."""
    quantiles = special.ndtri((np.arange(2**16) + 0.5) / 2**16)
    return np.rint(quantiles * (2**15 // (2 * RUN)) / quantiles[-1]).astype(np.int16)


@dataclass(frozen=True)
class TraitBlock:
    traits: np.ndarray
    coefficients: np.ndarray  # Of `directions`.
    scale: np.ndarray


class ReplicateTraits:
    """Blocks of traits under the null. Column 0 of block 0 is the observed one, if there is one."""

    def __init__(self, model: NullModel, entropy: tuple[int, ...]) -> None:
        self._model, self._entropy, self._expected = model, entropy, model.expected
        self._order = np.argsort(model.clusters, kind="stable").astype(np.uint32)
        self._starts = np.r_[0, np.cumsum(np.bincount(model.clusters))]
        self._squares = np.square(model.residuals).sum()
        if model.kind == "normal":
            self.observed, self._squares = np.zeros(len(self._order), np.int16), model.df + 1
        elif model.by_least_squares:
            self.observed = to_integers(model.residuals)
            self._expected = cluster_means(self.observed, model.clusters)  # Left by the rounding.
        else:
            self.observed = np.rint(model.residuals + model.expected).astype(np.uint8)
        # A trait less its part along these is what the covariates leave unexplained.
        self.directions = np.column_stack([model.basis * model.weights[:, None], self._expected])

    def _draw(self, rng: np.random.Generator, traits: np.ndarray) -> None:
        kind, people = self._model.kind, len(self.observed)
        bits = random_bits(rng, (people, BLOCK), "<u2" if kind == "normal" else "<u4")
        if kind == "normal":
            look_up(_normal_quantiles(), bits, traits)
        elif kind == "logistic":
            limits = (self._expected * (2**32 - 1)).astype(np.uint32)
            np.less(bits, limits[:, None], out=traits[:people].view(bool))
        else:
            (deal if kind == "trend" else shuffle)(
                self.observed, self._order, self._starts, bits, traits
            )

    def block(self, stream: int, number: int) -> TraitBlock:
        """Blocks of different streams are independent."""
        model, people = self._model, len(self.observed)
        traits = np.zeros((padded(people), BLOCK), self.observed.dtype)
        self._draw(generator(self._entropy, stream, number), traits)
        if number == 0:
            traits[:people, 0] = self.observed
        coefficients, squares = refit(traits, self._expected, model.basis, model.weights)
        # Every column gets the observed residuals' length: a shared scale would move all SNPs
        # together. A column that the covariates explain wholly has no signal.
        squares[squares <= 1e-12 * np.square(self.observed - self._expected).sum()] = np.inf
        scale = np.sqrt(self._squares / squares)
        return TraitBlock(traits, np.vstack([coefficients, np.ones(BLOCK)]), scale)

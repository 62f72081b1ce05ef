"""SNP z-scores in replicates of a cohort's trait."""

from dataclasses import dataclass

import numpy as np

from pathwaycli.kernels.packing import GROUP, RUN
from pathwaycli.kernels.traits import refit, shuffle
from pathwaycli.methods.artp import BLOCK
from pathwaycli.methods.groups import split_evenly
from pathwaycli.methods.seeds import generator
from pathwaycli.study.cohort import Cohort
from pathwaycli.study.genotypes import CHUNK, Coded, as_traits
from pathwaycli.study.models import NullModel
from pathwaycli.study.source import BlockReader
from pathwaycli.workers import Workers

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


@dataclass(frozen=True)
class TraitBlock:
    traits: np.ndarray
    coefficients: np.ndarray  # Of `directions`.
    scale: np.ndarray


class ReplicateTraits:
    """Blocks of traits under the null. Column 0 of block 0 is the observed one."""

    def __init__(self, model: NullModel, key: str, seed: int) -> None:
        self._model, self._entropy = model, (seed, int(key, 16))
        if model.kind == "linear":
            self.observed = to_integers(model.residuals)
        else:
            self.observed = np.rint(model.residuals + model.expected).astype(np.uint8)
        # A trait less its part along these is what the covariates leave unexplained.
        self.directions = np.column_stack([model.basis * model.weights[:, None], model.expected])

    def block(self, number: int) -> TraitBlock:
        model = self._model
        uniforms = generator(self._entropy, number).random((len(self.observed), BLOCK))
        traits = np.zeros(uniforms.shape, self.observed.dtype)
        if model.kind == "logistic":
            traits[:] = uniforms < model.expected[:, None]
        else:
            shuffle(self.observed, uniforms, traits)
        if number == 0:
            traits[:, 0] = self.observed
        coefficients, squares = refit(traits, model.expected, model.basis, model.weights)
        # Every column gets the observed residuals' length: a shared scale would move all SNPs
        # together. A column that the covariates explain wholly has no signal.
        usual = np.square(self.observed - model.expected).sum()
        squares[squares < 1e-12 * usual] = np.inf
        scale = np.sqrt(np.square(model.residuals).sum() / squares)
        return TraitBlock(as_traits(traits), np.vstack([coefficients, np.ones(BLOCK)]), scale)


class PermutedCohort:
    """The source for a study with genotypes."""

    def __init__(self, cohort: Cohort, seed: int, workers: Workers) -> None:
        cohort.genotypes.check_unchanged()
        self._cohort, self._workers = cohort, workers
        self._replicates = ReplicateTraits(cohort.model, cohort.key, seed)
        self._directions = as_traits(self._replicates.directions)
        self._rows = cohort.snps["ROW"].to_numpy()
        self._row_scale = cohort.snps["VARIANCE"].to_numpy() ** -0.5
        # Half of the spare memory keeps blocks of traits. Later blocks are drawn again.
        self._blocks: dict[int, TraitBlock] = {}
        self._blocks_kept = workers.spare_bytes // 2 // (BLOCK * self._replicates.observed.nbytes)

        people, terms = self._replicates.directions.shape
        missing = people - int(cohort.snps["N"].mean())
        self.scale = cohort.model.scale()
        self.row_bytes = people // GROUP + 4 * missing + 8 * terms + 4 * BLOCK * workers.threads

    def _traits(self, number: int) -> TraitBlock:
        block = self._blocks.get(number) or self._replicates.block(number)
        if number < self._blocks_kept:
            self._blocks[number] = block
        return block

    def open(self, rows: np.ndarray) -> BlockReader:
        def prepare(part: slice) -> tuple[slice, Coded, np.ndarray, np.ndarray]:
            dosages = self._cohort.genotypes.read(self._rows[rows[part]]).dosages()
            loadings = dosages.times(self._directions)[:, : self._replicates.directions.shape[1]]
            return part, dosages, np.ascontiguousarray(loadings), self._row_scale[rows[part]]

        chunks = self._workers.map(prepare, split_evenly(len(rows), CHUNK))

        def read(number: int) -> np.ndarray:
            block, z = self._traits(number), np.empty((len(rows), BLOCK), np.float32)
            for part, dosages, loadings, scale in chunks:
                dosages.scores(
                    block.traits, loadings, block.coefficients, scale, block.scale, z[part]
                )
            if number == 0 and self._cohort.deflation != 1:
                z[:, 0] = self.scale.deflate(z[:, 0], self._cohort.deflation)
            return z

        return read

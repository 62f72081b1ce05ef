"""The genotypes of the people analysed, a chunk of SNPs at a time."""

from dataclasses import dataclass

import numpy as np

from pathwaycli.formats.plink import Bed, read_packed
from pathwaycli.kernels import packing
from pathwaycli.kernels.product import multiply
from pathwaycli.kernels.simd import ROW_BYTES

CHUNK = 2560  # SNPs that share one build of the look-up tables. Their sums stay in L2 cache.


def as_traits(columns: np.ndarray) -> np.ndarray:
    """People x columns, padded with zeros to whole runs of people and whole tiles of columns."""
    people, count = columns.shape
    lanes = ROW_BYTES // columns.itemsize
    return np.pad(np.ascontiguousarray(columns), ((0, -people % packing.RUN), (0, -count % lanes)))


@dataclass(frozen=True)
class Coded:
    """A value of 0, 1 or 2 for each SNP and person, with `fill` where the call is missing."""

    codes: np.ndarray
    missing_starts: np.ndarray
    missing_people: np.ndarray
    fill: np.ndarray

    def scores(
        self,
        traits: np.ndarray,
        loadings: np.ndarray,
        coefficients: np.ndarray,
        row_scale: np.ndarray,
        column_scale: np.ndarray,
        out: np.ndarray,
    ) -> None:
        """out = (self @ traits - loadings @ coefficients) * row_scale * column_scale."""
        if traits.dtype == np.uint8:
            wide = "u2" if 2 * len(traits) < 2**16 else "i4"
        else:
            wide = "i4" if traits.dtype == np.int16 else "f8"
        multiply(
            self.codes, self.missing_starts, self.missing_people, self.fill, traits,
            np.dtype(wide), loadings, coefficients, row_scale, column_scale, out,
        )  # fmt: skip

    def times(self, traits: np.ndarray) -> np.ndarray:
        """The plain product, in float64."""
        snps, columns = len(self.fill), traits.shape[1]
        out = np.empty((snps, columns))
        no_terms = np.empty((snps, 0)), np.empty((0, columns))
        self.scores(traits, *no_terms, np.ones(snps), np.ones(columns), out)
        return out


class Chunk:
    """The calls of some SNPs. A missing call counts as its SNP's mean."""

    def __init__(self, packed: np.ndarray, people: np.ndarray) -> None:
        self._packed = packing.select_people(packed, people)
        homozygous, missing, heterozygous = packing.count_calls(self._packed).T
        self.called = len(people) - missing
        self.alleles = 2 * homozygous + heterozygous
        commonest = np.max(
            [homozygous, heterozygous, self.called - homozygous - heterozygous], axis=0
        )
        self.constant = commonest == self.called
        self._mean = self.alleles / np.maximum(self.called, 1)
        starts = np.r_[0, np.cumsum(missing)]
        self._missing = starts, packing.find_missing(self._packed, starts[-1])

    def dosages(self) -> Coded:
        return Coded(packing.encode(self._packed, packing.DOSAGE), *self._missing, self._mean)

    def homozygotes(self) -> Coded:
        """The h for which dosage squared is dosage + 2h."""
        fill = self._mean * (self._mean - 1) / 2
        return Coded(packing.encode(self._packed, packing.HOMOZYGOTE), *self._missing, fill)


@dataclass(frozen=True)
class Genotypes:
    beds: list[Bed]
    people: np.ndarray  # Rows of the .fam.

    def read(self, rows: np.ndarray) -> Chunk:
        return Chunk(read_packed(self.beds, rows), self.people)

    def check_unchanged(self) -> None:
        for bed in self.beds:
            bed.check_unchanged()

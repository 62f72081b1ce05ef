"""The genotypes of the people analysed, a chunk of SNPs at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pathwaycli.formats.plink import Bed, read_packed, unpack
from pathwaycli.kernels import packing
from pathwaycli.kernels.product import multiply
from pathwaycli.kernels.simd import ROW_BYTES
from pathwaycli.pieces import split_evenly

CHUNK = 3584  # SNPs that share one build of the look-up tables. Their sums stay in L2 cache.
_READ_BYTES = 2**22  # Of a .bed at a time, however few of its people are wanted.


def as_traits(columns: np.ndarray) -> np.ndarray:
    """People x columns, padded with zeros to whole runs of people and whole tiles of columns."""
    people, count = columns.shape
    lanes = ROW_BYTES // columns.itemsize
    return np.pad(
        np.ascontiguousarray(columns), ((0, packing.padded(people) - people), (0, -count % lanes))
    )


@dataclass(frozen=True)
class Coded:
    """A value of 0, 1 or 2 for each SNP and person, with `fill` where the call is missing."""

    codes: np.ndarray
    group: int  # People in one code.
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
            self.codes, self.group, self.missing_starts, self.missing_people, self.fill,
            traits, np.dtype(wide), loadings, coefficients, row_scale, column_scale, out,
        )  # fmt: skip

    def times(self, traits: np.ndarray) -> np.ndarray:
        """The plain product, in float64."""
        snps, columns = len(self.fill), traits.shape[1]
        out = np.empty((snps, columns))
        no_terms = np.empty((snps, 0)), np.empty((0, columns))
        self.scores(traits, *no_terms, np.ones(snps), np.ones(columns), out)
        return out


class Chunk:
    """The calls of some SNPs, as `select_people` packs them. A missing one counts as the mean."""

    def __init__(self, packed: np.ndarray, people: int) -> None:
        self._packed, self._people = packed, people
        homozygous, missing, heterozygous = packing.count_calls(packed).T
        self.called = people - missing
        self.copies = np.array([self.called - homozygous - heterozygous, heterozygous, homozygous])
        self._mean = (2 * homozygous + heterozygous) / np.maximum(self.called, 1)
        self._starts = np.r_[0, np.cumsum(missing)]

    @cached_property
    def _missing(self) -> tuple[np.ndarray, np.ndarray]:
        return self._starts, packing.find_missing(self._packed, self._starts[-1])

    def squares(self) -> np.ndarray:
        """The sum of each SNP's dosages squared."""
        return self.copies[1] + 4 * self.copies[2] + np.diff(self._starts) * self._mean**2

    def cluster_squares(self, clusters: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The part of g'Wg that the clusters' means explain. W is constant inside each."""
        per_square = np.bincount(clusters, weights) / np.bincount(clusters) ** 2
        return packing.cluster_squares(self._packed, self._mean, clusters, per_square)

    def _coded(self, values: tuple[int, ...], fill: np.ndarray, group: int) -> Coded:
        codes = packing.encode(self._packed, self._people, group, packing.code_table(values, group))
        return Coded(codes, group, *self._missing, fill)

    def dosages(self, group: int = packing.GROUP) -> Coded:
        """Another `group` sums in another order, which changes no result for integer traits."""
        return self._coded(packing.DOSAGE, self._mean, group)

    def homozygotes(self) -> Coded:
        """The h for which dosage squared is dosage + 2h."""
        return self._coded(packing.HOMOZYGOTE, self._mean * (self._mean - 1) / 2, packing.GROUP)


@dataclass(frozen=True)
class Genotypes:
    beds: list[Bed]
    people: np.ndarray  # Rows of the .fam.
    haploid: np.ndarray | None = None  # Which of them have one copy: on X, the males.

    @cached_property
    def _haploid_bits(self) -> np.ndarray:
        """The low bit of each of their calls."""
        assert self.haploid is not None
        marks = np.pad(self.haploid, (0, packing.padded(len(self.haploid)) - len(self.haploid)))
        return np.packbits(np.column_stack([marks, np.zeros_like(marks)]), bitorder="little")

    def packed(self, rows: np.ndarray) -> np.ndarray:
        step = max(1, _READ_BYTES * 4 // self.beds[0].people)
        packed = np.empty((len(rows), packing.padded(len(self.people)) // 4), "u1")
        for part in split_evenly(len(rows), step):
            packing.select_people(read_packed(self.beds, rows[part]), self.people, packed[part])
        if self.haploid is not None:  # A heterozygous call is an error there, and becomes missing.
            packed ^= 3 * (packed >> 1 & ~packed & self._haploid_bits)
        return packed

    def read(self, rows: np.ndarray) -> Chunk:
        return Chunk(self.packed(rows), len(self.people))

    def dosages(self, rows: np.ndarray) -> np.ndarray:
        """SNPs x people, with MISSING where there is no call."""
        return unpack(self.packed(rows), len(self.people))

    def check_unchanged(self) -> None:
        for bed in self.beds:
            bed.check_unchanged()

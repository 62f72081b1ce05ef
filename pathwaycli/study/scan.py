"""A study of any kind once each SNP has its statistic, and where its replicates come from."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats.arrays import arrow, joined, only_rows
from pathwaycli.formats.binary import MatrixFile
from pathwaycli.formats.chromosomes import X
from pathwaycli.formats.plink import Bed
from pathwaycli.methods.pvalues import Scale, deflate, inflation, normal_z
from pathwaycli.options import Study, StudyKind
from pathwaycli.pieces import in_pieces, split_evenly
from pathwaycli.study.dropped import dropped_table, tally
from pathwaycli.study.genotypes import Genotypes
from pathwaycli.study.models import NullModel
from pathwaycli.study.people import People
from pathwaycli.study.snps import KEPT, has_positions

# What a study may know of a SNP besides LOGP, its -ln p. A1 is the allele that Z speaks of.
MEASURES = ("N", "N_EFF", "FREQ", "BETA", "SE", "Z")
SNP_BYTES = 150  # In the table of a scan, and in the work on it.
_VALUES_AT_ONCE = 2**20


@dataclass(frozen=True)
class Part:
    """The people and the null model of the autosomes, or of X."""

    genotypes: Genotypes
    model: NullModel

    def holds(self, chromosome: np.ndarray) -> np.ndarray:
        return (chromosome == X) == (self.genotypes.haploid is not None)


@dataclass(frozen=True)
class Genotyped:
    """Replicates are computed. The SNPs have a ROW in the filesets, a VARIANCE and MISSING."""

    parts: list[Part]
    secret: str  # Seeds the draws. Whoever knows them could solve replicates for genotypes.
    people: pd.DataFrame  # ROW in the .fam and IID of all, though the parts may have a subsample.

    @staticmethod
    def of(parts: list[Part], secret: str, people: People) -> "Genotyped":
        return Genotyped(parts, secret, pd.DataFrame({"ROW": people.rows, "IID": people.iids}))

    def moved_to(self, beds: list[Bed]) -> "Genotyped":
        parts = [replace(part, genotypes=replace(part.genotypes, beds=beds)) for part in self.parts]
        return replace(self, parts=parts)


@dataclass(frozen=True)
class Imported:
    """Replicates are another tool's, as |z|. The SNPs have their ROW there, and observed SIZE."""

    matrix: MatrixFile
    by_replicate: bool  # A row of the matrix is a replicate, not a SNP.

    def read(self, rows: np.ndarray, columns: range) -> np.ndarray:
        if not self.by_replicate:
            return self.matrix.read(rows, columns)
        span = range(rows.min(), rows.max() + 1)
        values = np.empty((len(rows), len(columns)), np.float32)
        for part in split_evenly(len(columns), max(1, _VALUES_AT_ONCE // len(span))):
            values[:, part] = self.matrix.read(columns[part], span)[:, rows - span.start].T
        return values

    def digest(self) -> str:
        rows, width = self.matrix.shape
        pieces = in_pieces(range(rows), max(1, _VALUES_AT_ONCE // width))
        return coarse_digest(map(self.matrix.read, pieces))


@dataclass(frozen=True)
class Member:
    store: str
    study: str  # Tells whether the store still holds that study.
    from_disk: bool  # Its stored replicates serve, for want of genotypes.
    seed_offset: int


@dataclass(frozen=True)
class Pooled:
    """Replicates are a weighted sum. The SNPs have a ROW_k and a WEIGHT_k for member k."""

    members: list[Member]


Origin = Genotyped | Imported | Pooled


@dataclass(frozen=True)
class Facts:
    kind: StudyKind
    test: str  # The SNP test, to follow "the".
    replicates: str  # How they are made, to follow "replicates".
    key: str = ""  # Tells it from other studies. By default it follows from the statistics.
    people: int | None = None
    cases: int | None = None
    covariates: list[str] = field(default_factory=list)
    clusters: int = 1
    people_dropped: dict[str, int] = field(default_factory=dict)
    unmatched: int = 0  # Rows of summary statistics that are not in the reference.
    most_perms: int | None = None  # None if any number can be made.
    rows: Literal["snp", "gene"] = "snp"
    build: str | None = None
    deflation: float = 1  # What genomic control divides the observed chi-squares by.
    scale_kind: str = "normal"  # What its z-scores are. See `Scale.named`.
    scale_size: int = 0

    def __str__(self) -> str:
        return f"{self.test}; replicates {self.replicates}"

    def scale(self) -> Scale:
        return Scale.named(self.scale_kind, self.scale_size)


@dataclass(frozen=True)
class Scan:
    snps: pd.DataFrame  # Those that passed all filters, in genome order.
    dropped: pd.DataFrame
    facts: Facts
    origin: Origin | None  # None without a reference, or without a store's private part.

    @property
    def placed(self) -> bool:
        return has_positions(self.snps)

    def neg_log_p(self) -> np.ndarray:
        """Of each SNP, after genomic control."""
        return deflate(self.snps["LOGP"].to_numpy(), self.facts.deflation)

    def z(self) -> np.ndarray:
        """The same as standard normal z-scores, positive where the sign is unknown."""
        return np.where(self.snps["Z"] < 0, -1, 1) * normal_z(self.neg_log_p())


def digest(*columns: np.ndarray | pd.Series) -> str:
    """A fingerprint of values, whatever file they came from."""
    state = hashlib.sha256()
    for column in columns:
        state.update(int(column.size).to_bytes(8))
        if column.dtype.kind != "O":
            state.update(np.ascontiguousarray(column).data)
            continue
        for part in split_evenly(len(column), _VALUES_AT_ONCE):
            state.update(joined(arrow(column[part]), "\n").as_buffer())
    return state.hexdigest()[:32]


def _coarse(values: np.ndarray) -> np.ndarray:
    """To 16 bits, with one NaN, and with one zero: the z of a p of 1 is rounding noise."""
    bits = values.astype("<f4").view("<i4")
    return np.where(np.abs(values) > 1e-12, bits + 2**7 >> 8, np.isnan(values))


def coarse_digest(columns: Iterable[np.ndarray | pd.Series]) -> str:
    """For floats that were computed: their last bits vary with the processor and the libraries."""
    each = [digest(_coarse(np.asarray(c)) if c.dtype.kind == "f" else c) for c in columns]
    return digest(np.array(each, object))


def key_of_statistics(snps: pd.DataFrame) -> str:
    """Coarse, so that the same statistics in another layout or rounding keep their replicates."""
    return digest(snps["ID"], snps["LOGP"] > np.log(2))


def finish_scan(study: Study, snps: pd.DataFrame, facts: Facts, origin: Origin | None) -> Scan:
    """Part the SNPs by their REASON, and apply genomic control."""
    kept = snps.pop("REASON").to_numpy()
    kept, reasons = kept == KEPT, kept[kept != KEPT]
    dropped = dropped_table(facts.rows.replace("snp", "SNP"), snps["ID"][~kept], reasons)
    if not kept.any():
        raise PathwayError(f"No SNP is left ({'; '.join(tally(dropped))}). Loosen the filters.")
    for name in MEASURES:
        if name not in snps:
            snps[name] = np.float32(np.nan)
    snps = only_rows(snps, kept)
    factor = study.gc_lambda
    if factor is None:
        factor = inflation(snps["LOGP"].to_numpy()) if study.gc else 1
    if isinstance(origin, Genotyped):
        kind, size = origin.parts[0].model.scale_name
        facts = replace(facts, scale_kind=kind, scale_size=size)
    facts = replace(
        facts, key=facts.key or key_of_statistics(snps), deflation=max(1.0, float(factor))
    )
    return Scan(snps, dropped, facts, origin)

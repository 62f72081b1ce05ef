"""A study with genotypes, once its SNPs have been tested."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathwaycli.methods.pvalues import deflate
from pathwaycli.study.genotypes import Genotypes
from pathwaycli.study.models import NullModel


@dataclass(frozen=True)
class Cohort:
    genotypes: Genotypes
    model: NullModel
    snps: pd.DataFrame  # Those that passed all filters, in genome order.
    dropped: pd.DataFrame
    key: str  # Seeds its replicates, so that two studies never share draws.
    deflation: float  # What genomic control divides the observed chi-squares by.

    def z(self) -> np.ndarray:
        """Of each SNP, after genomic control."""
        z = self.snps["Z"].to_numpy()
        return z if self.deflation == 1 else self.model.scale().deflate(z, self.deflation)

    def neg_log_p(self) -> np.ndarray:
        """Of each SNP, after genomic control."""
        return deflate(self.model.neg_log_p(self.snps["Z"].to_numpy()), self.deflation)


def digest(*arrays: np.ndarray) -> str:
    """A fingerprint of values, whatever file they came from."""
    state = hashlib.sha256()
    for array in arrays:
        data = "\n".join(array).encode() if array.dtype == object else array.tobytes()
        state.update(len(data).to_bytes(8) + data)
    return state.hexdigest()[:32]


def study_key(iids: np.ndarray, trait: np.ndarray) -> str:
    """From the trait's ranks, so that a change of units keeps the same replicates."""
    return digest(iids, np.unique(trait, return_inverse=True)[1].astype("<i8"))

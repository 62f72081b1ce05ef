"""A study with genotypes, once its SNPs have been tested."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.methods.pvalues import deflate, inflation
from pathwaycli.options import Study
from pathwaycli.study.dropped import dropped_table, tally
from pathwaycli.study.genotypes import Genotypes
from pathwaycli.study.models import NullModel, fit_null_model
from pathwaycli.study.people import People
from pathwaycli.study.snps import KEPT, scan_snps
from pathwaycli.workers import Workers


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


def _study_key(iids: np.ndarray, trait: np.ndarray) -> str:
    """From the trait's ranks, so that a change of units keeps the same replicates."""
    return digest(iids, np.unique(trait, return_inverse=True)[1].astype("<i8"))


def test_snps(
    study: Study, genotypes: Genotypes, people: People, snps: pd.DataFrame, workers: Workers
) -> Cohort:
    """Fit the null model, filter and test the SNPs that have no REASON yet."""
    model = fit_null_model(people.trait, people.binary, people.covariates)
    screened = snps["REASON"] == KEPT
    tested = snps[screened]
    if len(tested):
        tested = scan_snps(study, tested, genotypes, model, workers)
        snps.loc[screened, "REASON"] = tested["REASON"]
    failed = snps[snps["REASON"] != KEPT]
    dropped = dropped_table("SNP", failed["ID"], failed["REASON"])
    kept = tested[tested["REASON"] == KEPT].drop(columns="REASON").reset_index(drop=True)
    if kept.empty:
        raise PathwayError(f"No SNP is left ({'; '.join(tally(dropped))}). Loosen the filters.")
    factor = study.gc_lambda
    if factor is None:
        factor = inflation(model.neg_log_p(kept["Z"].to_numpy())) if study.gc else 1
    key = _study_key(people.iids, people.trait)
    return Cohort(genotypes, model, kept, dropped, key, max(1.0, float(factor)))

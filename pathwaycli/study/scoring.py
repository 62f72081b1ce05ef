"""The test of each genotyped SNP against a null model."""

import numpy as np
import pandas as pd

from pathwaycli.methods.saddlepoint import Saddlepoint
from pathwaycli.options import Study
from pathwaycli.pieces import split_evenly
from pathwaycli.study.genotypes import CHUNK, as_traits
from pathwaycli.study.scan import Part
from pathwaycli.study.snps import KEPT, drop
from pathwaycli.workers import Workers

SCORED = ("N", "FREQ", "MISSING", "BETA", "SE", "Z", "LOGP", "VARIANCE")
_EXPLAINED = 1e-9  # Share of a SNP's squares below which what is left is rounding.


def _score(part: Part, rows: np.ndarray, workers: Workers) -> np.ndarray:
    """Per SNP: the people with 0, 1 and 2 copies of A1, the score, and its variance."""
    genotypes, model = part.genotypes, part.model
    weights, terms = model.weights[:, None], model.basis.shape[1]
    even = model.weights.min() == model.weights.max()
    traits = as_traits(np.column_stack([model.basis * weights, model.residuals]))
    only_weights = weights if even else as_traits(weights)

    def score(span: slice) -> np.ndarray:
        chunk = genotypes.read(rows[span])
        products = chunk.dosages().times(traits)
        if even:
            squares = weights[0] * chunk.squares()
        else:
            # The intercept is a constant, so its product is the weighted sum of the dosages.
            squares = products[:, 0] / model.basis[0, 0]
            squares = squares + 2 * chunk.homozygotes().times(only_weights)[:, 0]
        explained = np.square(products[:, :terms])
        if model.clusters.any():
            explained[:, 0] = chunk.cluster_squares(model.clusters, model.weights)
        variance = squares - explained.sum(axis=1)
        variance[variance <= _EXPLAINED * squares] = np.nan
        return np.vstack([chunk.copies, products[:, terms], variance])

    affordable = workers.spare_bytes // (2 * workers.threads * len(weights))
    return np.hstack(workers.map(score, split_evenly(len(rows), max(1, min(CHUNK, affordable)))))


def drop_rare(study: Study, snps: pd.DataFrame, minor: np.ndarray) -> None:
    drop(snps, minor < study.maf, f"minor allele frequency under --maf {study.maf:g}")


def screen_calls(study: Study, copies: np.ndarray, people: int) -> pd.DataFrame:
    """N, FREQ, MISSING and REASON, from each SNP's people with 0, 1 and 2 copies of A1."""
    called, alleles = copies.sum(axis=0), copies[1] + 2 * copies[2]
    total = np.maximum(2 * called, 1)
    snps = pd.DataFrame({"N": called, "FREQ": alleles / total, "REASON": KEPT})
    snps["MISSING"], most = (people - called) / people, study.most_missing
    drop(snps, snps["MISSING"] > most, f"missing rate over --geno {most:g}")
    drop(snps, copies.max(axis=0) == called, "constant among the people analysed")
    drop_rare(study, snps, np.minimum(alleles, total - alleles) / total)
    return snps


def score_snps(
    study: Study, part: Part, rows: np.ndarray, workers: Workers, saddlepoint: bool = False
) -> pd.DataFrame:
    """SCORED for these rows of the filesets, and the REASON if their calls rule them out."""
    model, (*counts, score, variance) = part.model, _score(part, rows, workers)
    copies, people = np.array(counts), len(model.weights)
    snps = screen_calls(study, copies, people)
    drop(snps, np.isnan(variance), "explained by the covariates")

    z = np.where(snps["REASON"] == KEPT, score / np.sqrt(variance), 0)
    beta, error = model.effects(z, variance)
    if saddlepoint:
        tails = (
            Saddlepoint.of_risks(model.expected)
            if model.kind in ("trend", "logistic")
            else Saddlepoint.of_residuals(model.residuals / np.sqrt(model.weights))
        )
        spans = split_evenly(len(z), 4 * CHUNK)
        neg_log = np.hstack(workers.map(lambda at: tails.neg_log_p(z[at], copies[:, at]), spans))
    else:
        neg_log = model.neg_log_p(z)
    return snps.assign(BETA=beta, SE=error, Z=beta / error, LOGP=neg_log, VARIANCE=variance)

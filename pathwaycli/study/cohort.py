"""A study with genotypes and a trait."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats.arrays import by_column
from pathwaycli.formats.chromosomes import X
from pathwaycli.formats.lists import read_names
from pathwaycli.formats.plink import MISSING, Bed
from pathwaycli.methods.seeds import generator
from pathwaycli.options import MOST_PERMUTED, STDIN, FilePath, Study
from pathwaycli.pieces import split_evenly
from pathwaycli.study.genotypes import Genotypes
from pathwaycli.study.models import (
    TESTS,
    Covariates,
    NullModel,
    fit_as_dummies,
    fit_null_model,
    reference_model,
    weigh_clusters,
)
from pathwaycli.study.names import not_found
from pathwaycli.study.people import MALE, People
from pathwaycli.study.scan import Facts, Genotyped, Part, Scan, digest, finish_scan
from pathwaycli.study.scoring import SCORED, score_snps
from pathwaycli.study.snps import KEPT, drop, find_snps
from pathwaycli.workers import Workers

log = logging.getLogger(__name__)

REFERENCE_PEOPLE = 5000
_LEAST_ON_X = 10  # People.
_MOST_CONDITIONS = 1000
_SNPS_AT_ONCE = 2**17


def read_conditions(terms: Sequence[FilePath], snps: pd.DataFrame, beds: list[Bed]) -> Covariates:
    """The dosages of these SNPs, or those of these files, for everyone in the .fam."""
    names: list[str] = []
    for term in terms:
        is_file = term == STDIN or os.path.exists(term)
        if not (listed := read_names(term) if is_file else [str(term)]):
            raise PathwayError(f"{term} is empty. List the SNPs to condition on.")
        names += listed
    found = find_snps(snps, names)
    if unknown := not_found(found, names):
        raise PathwayError(
            f"--condition: {unknown[0]!r} is neither a file nor the id of a SNP in the .bim."
        )
    chosen = snps.take(np.unique(found["row"]))
    if len(chosen) > _MOST_CONDITIONS:
        raise PathwayError(
            f"--condition names {len(chosen):,} SNPs; the limit is {_MOST_CONDITIONS:,}."
        )
    dosages = Genotypes(beds, np.arange(beds[0].people)).dosages(chosen["ROW"].to_numpy())
    return list(zip(chosen["ID"], np.where(dosages == MISSING, np.nan, dosages), strict=True))


def make_parts(
    beds: list[Bed], people: People, snps: pd.DataFrame, fit: Callable[[People], NullModel]
) -> list[Part]:
    """For the autosomes and, if it can be tested, for X. Otherwise its SNPs are dropped."""
    parts = [Part(Genotypes(beds, people.rows), fit(people))]
    if not ((on_x := snps["CHR"] == X) & (snps["REASON"] == KEPT)).any():
        return parts
    if np.count_nonzero(people.sex) < _LEAST_ON_X:
        drop(snps, on_x, "on X, without the people's sex in the .fam")
        return parts
    sexed = people.on_x()
    try:
        parts.append(Part(Genotypes(beds, sexed.rows, sexed.sex == MALE), fit(sexed)))
    except PathwayError:
        drop(snps, on_x, "on X, where sex and the covariates leave nothing to test")
    return parts


def score_parts(
    study: Study, parts: list[Part], snps: pd.DataFrame, workers: Workers, saddlepoint: bool = False
) -> pd.DataFrame:
    """`score_snps` for every SNP without a REASON. Those that fail get theirs."""
    columns = {name: np.full(len(snps), np.nan) for name in SCORED}
    reasons = snps["REASON"].to_numpy(copy=True)
    for part in parts:
        own = np.flatnonzero((reasons == KEPT) & part.holds(snps["CHR"].to_numpy()))
        for piece in split_evenly(len(own), _SNPS_AT_ONCE):
            rows = snps["ROW"].to_numpy()[own[piece]]
            scored = score_snps(study, part, rows, workers, saddlepoint)
            for name, values in (columns | {"REASON": reasons}).items():
                values[own[piece]] = scored[name]
    snps["REASON"] = reasons
    return by_column(columns.items())


def reference_parts(
    beds: list[Bed], people: People, weights: np.ndarray, snps: pd.DataFrame, secret: str
) -> list[Part]:
    """The people, or a seeded subsample of many, as a reference for normal draws.

    People are drawn by their `weights` in the test, so that the subsample has the score's linkage.
    """
    rng = generator((int(secret, 16),))
    arrivals = rng.standard_exponential(len(weights)) / weights
    sample = people.only(np.sort(np.argsort(arrivals)[:REFERENCE_PEOPLE]))
    return make_parts(
        beds, sample, snps, lambda some: reference_model(some.covariates, some.clusters)
    )


def normal_draws(parts: list[Part]) -> str:
    people = len(parts[0].model.weights)
    return f"are normal draws with the linkage disequilibrium of {people:,} reference people"


def takes_normal_draws(study: Study, people: People) -> bool:
    possible = fit_as_dummies(people.clusters)
    if study.draws == "normal" and not possible:
        raise PathwayError(
            f"The clusters of {study.within} are too many or too small for --draws normal."
        )
    return study.draws == "normal" or (
        study.draws is None and possible and len(people.rows) > MOST_PERMUTED
    )


def _fit(people: People) -> NullModel:
    return fit_null_model(people.trait, people.binary, people.covariates, people.clusters)


def scan_cohort(
    study: Study, beds: list[Bed], people: People, snps: pd.DataFrame, workers: Workers
) -> Scan:
    """Fit the null models, and filter and test the SNPs that have no REASON yet."""
    # From the trait's ranks, so that a change of units keeps the same replicates.
    secret = digest(people.iids, np.unique(people.trait, return_inverse=True)[1].astype("<i8"))
    normal, parts = takes_normal_draws(study, people), make_parts(beds, people, snps, _fit)
    if normal:
        parts = [replace(part, model=weigh_clusters(part.model)) for part in parts]
    for part in parts[1:]:
        log.info(f"X is tested in the {len(part.genotypes.people):,} people of known sex.")
    test, replicates = TESTS[parts[0].model.kind]
    scored = score_parts(study, parts, snps, workers, saddlepoint=normal)
    snps = by_column([*snps.items(), *scored.items()])
    del scored
    if normal:
        parts = reference_parts(beds, people, parts[0].model.weights, snps, secret)
        before = snps["REASON"] == KEPT
        snps["VARIANCE"] = score_parts(replace(study, maf=0, geno=1), parts, snps, workers)[
            "VARIANCE"
        ]
        snps.loc[before & (snps["REASON"] != KEPT), "REASON"] = "too rare to show its linkage"
        test += ", with the saddlepoint approximation"
        replicates = normal_draws(parts)
    elif people.clusters.any() and parts[0].model.kind != "logistic":
        replicates += " inside clusters"
    cases = int(people.trait.sum()) if people.binary else None
    share = people.trait.mean()
    snps["N_EFF"] = snps["N"] * (4 * share * (1 - share) if people.binary else 1)
    facts = Facts(
        "genotypes",
        test,
        replicates,
        digest(np.array([secret], object)),
        len(people.rows),
        cases,
        people.adjusted_for,
        int(people.clusters.max()) + 1,
        people.dropped,
    )
    return finish_scan(study, snps, facts, Genotyped.of(parts, secret, people))

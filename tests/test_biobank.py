"""Normal draws in place of permutation, and the saddlepoint approximation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, special, stats

from pathwaycli import PathwayError, Study, assoc
from pathwaycli.methods.saddlepoint import Saddlepoint
from pathwaycli.store import Store
from tests.cohort import draw_dosages, write_fileset, write_values
from tests.conftest import read_table
from tests.studies import SNPS_PER_GENE, Population, agreement, analyse
from tests.test_calibration import faults


def literal_tail(k, centred, score):
    """Barndorff-Nielsen's formula, from one person's K by numerical derivatives."""

    def total(t):
        return sum(count * k(value * t) for value, count in centred)

    def slope(t, h=1e-4):
        return (total(t + h) - total(t - h)) / (2 * h)

    if slope(20) < score:
        return 0
    t = optimize.brentq(lambda t: slope(t) - score, 0, 20)
    w = np.sqrt(2 * (t * score - total(t)))
    return stats.norm.sf(
        w + np.log(t * np.sqrt((slope(t + 1e-3) - slope(t - 1e-3)) / 2e-3) / w) / w
    )


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("copies", [(19_600, 398, 2), (5000, 30_000, 5000), (2, 398, 19_600)])
def test_saddlepoint_against_its_formula(binary, copies):
    rng = np.random.default_rng(1)
    risks, values = (
        special.expit(rng.normal(-4.6, 0.7, 2000)),
        stats.zscore(rng.lognormal(size=2000)),
    )
    if binary:
        tails, variance = Saddlepoint.of_risks(risks), np.mean(risks * (1 - risks))
    else:
        tails, variance = Saddlepoint.of_residuals(values), 1

    def k(t):
        if binary:
            return np.mean(np.log1p(risks * np.expm1(t)) - t * risks)
        return special.logsumexp(t * values) - np.log(len(values))

    centred = np.arange(3) - np.average(np.arange(3), weights=copies)
    spread, z = np.sqrt(variance * centred**2 @ copies), np.array([1.5, -3, 5, 12])
    sides = [list(zip(side * centred, copies, strict=True)) for side in (1, -1)]
    twin = [sum(literal_tail(k, side, abs(one) * spread) for side in sides) for one in z]
    np.testing.assert_allclose(
        tails.neg_log_p(z, np.tile(copies, (4, 1)).T), -np.log(twin), rtol=0.01
    )


def test_saddlepoint_against_the_exact_tail_and_at_its_end():
    people, carriers, cases = 20_000, 400, 200
    tails, hits = Saddlepoint.of_risks(np.full(people, cases / people)), np.array([12, 15, 20, 40])
    exact = stats.hypergeom(people, cases, carriers)
    z = (np.r_[hits, 200, 5000] - exact.mean()) / exact.std()
    found = tails.neg_log_p(z, np.tile([people - carriers, carriers, 0], (6, 1)).T)
    np.testing.assert_allclose(found[:4], -np.log(exact.sf(hits) + exact.pmf(hits) / 2), rtol=0.07)
    assert np.isfinite(found).all()
    assert (np.diff(found) > 0).all()


def test_the_switch_and_the_option(monkeypatch):
    rng = np.random.default_rng(1)
    dosages = np.vstack([draw_dosages(rng, 300, 9), np.eye(20, 300, dtype=int)])
    write_fileset("d", dosages, status=rng.normal(size=300))
    monkeypatch.setattr("pathwaycli.study.cohort.REFERENCE_PEOPLE", 60)

    def drawn(**more):
        assoc(Study(bfile="d", maf=0, **more))
        scan = Store("pathway.store").scan()
        return (
            scan.origin.parts[0].model.kind,
            len(scan.origin.parts[0].model.weights),
            set(scan.dropped["REASON"]),
        )

    assert drawn() == ("linear", 300, set())
    assert drawn(draws="normal") == ("normal", 60, {"too rare to show its linkage"})
    monkeypatch.setattr("pathwaycli.study.cohort.MOST_PERMUTED", 299)
    assert (drawn()[0], drawn(draws="permutation")[0]) == ("normal", "linear")
    pairs = write_values("pairs", C=np.arange(300) // 2)
    assert drawn(within=pairs)[0] == "linear"
    with pytest.raises(PathwayError, match="too many or too small"):
        drawn(within=pairs, draws="normal")


def test_normal_draws_agree_with_permutation(monkeypatch):
    monkeypatch.setattr("pathwaycli.study.cohort.REFERENCE_PEOPLE", 1000)
    population = Population(4000, 200)
    population.write_genes()
    study = {"bfile": population.write("d", slice(None), population.trait(0.001)), "perms": 5000}
    study["covar"] = write_values("covar", G=population.dosages[0] + population.trait())
    exact, ours = analyse(**study), analyse(**study, draws="normal")
    assert min(agreement(ours.genes, exact.genes), agreement(ours.pathways, exact.pathways)) > 0.99


@pytest.fixture(scope="module")
def rare():
    population = Population(1, 500)
    rng = np.random.default_rng(2)
    genes = [
        draw_dosages(rng, 30_000, SNPS_PER_GENE, rarest=0.011, commonest=0.015) for _ in range(500)
    ]
    population.dosages = np.vstack(genes)
    return population


@pytest.mark.parametrize(
    ("people", "trait"),
    [(30_000, "1 case in 100"), (10_000, "1 case in 100"), (10_000, "log-normal")],
)
def test_rare_alleles_stay_calibrated(rare, monkeypatch, people, trait):
    monkeypatch.setattr("pathwaycli.study.cohort.REFERENCE_PEOPLE", 2000)
    rare.write("d", slice(people))
    rare.write_genes()
    rng, snps, genes, pathways = np.random.default_rng(3), [], [], []
    covar = write_values("covar", AGE=(age := rng.normal(size=people)))
    for _ in range(10):
        status = 1 + (rng.random(people) < special.expit(age / 2 - 4.7))
        values = age + rng.lognormal(0, 1.5, people) if trait == "log-normal" else status
        results = analyse(bfile="d", pheno=write_values("p", Y=values), covar=covar, draws="normal")
        snps.append(read_table("pathway.assoc.tsv")[["Z", "P"]])
        genes += list(results.genes["P"])
        pathways += list(results.pathways["P"])
    snps = pd.concat(snps)
    # Under the default's 20,000 people, a SNP has two or three carriers among the cases. Its score
    # is then so coarse that 53% of the p-values lie under 0.5, and the normal curve fails.
    coarse = {0.5} if (people, trait) == (10_000, "1 case in 100") else set()
    for p in (snps["P"][::4], genes, pathways):
        assert faults(np.array(p), may_be_conservative=True).keys() <= coarse
    beyond = (snps["Z"].abs() > stats.norm.isf(1e-4 / 2)).mean()
    assert people > 20_000 or beyond > 4e-4


def test_clusters_of_unequal_variance_stay_calibrated(monkeypatch):
    """The smaller cluster has three times the spread, and most of the minor alleles."""
    monkeypatch.setattr("pathwaycli.study.cohort.REFERENCE_PEOPLE", 1000)
    population, rng, small = Population(3000, 500), np.random.default_rng(4), np.arange(3000) < 600
    population.dosages[:, ~small] *= np.repeat(rng.random((500, 2400)) < 0.15, SNPS_PER_GENE, 0)
    population.write_genes()
    study = {"bfile": population.write("d", slice(None)), "within": write_values("w", C=small)}
    study["covar"] = write_values("covar", AGE=(age := rng.normal(size=3000)))
    genes = []
    for _ in range(10):
        values = age + (1 + 2 * small) * rng.normal(size=3000)
        genes += list(
            analyse(**study, pheno=write_values("p", Y=values), draws="normal").genes["P"]
        )
    assert faults(np.array(genes)) == {}
    table, design = read_table("pathway.assoc.tsv"), np.c_[small, ~small, age]
    fit = sm.WLS(values, np.c_[population.dosages[0], design], 1 / (1 + 2 * small) ** 2).fit()
    assert table["SE"][0] == pytest.approx(fit.bse[0], rel=0.05)
    assert table["BETA"][0] == pytest.approx(fit.params[0], abs=0.1 * fit.bse[0])

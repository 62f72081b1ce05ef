"""--within, the X chromosome, and --condition."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special
from statsmodels.discrete.conditional_models import ConditionalLogit

from pathwaycli import PathwayError, Run, Study, assoc
from pathwaycli.store import Store
from pathwaycli.study.draws import ReplicateTraits
from tests.cohort import (
    MISSING,
    draw_dosages,
    imputed,
    make_bim,
    write_fileset,
    write_rows,
    write_values,
)
from tests.conftest import read_table
from tests.studies import SNPS_PER_GENE, Population, analyse
from tests.test_calibration import faults

PEOPLE = 400


@pytest.fixture
def data():
    rng = np.random.default_rng(1)
    dosages, age = draw_dosages(rng, PEOPLE, 12, 0.02, rarest=0.2), rng.normal(size=PEOPLE)
    clusters = rng.integers(4, size=PEOPLE)
    trait = clusters / 2 + age + 0.5 * imputed(dosages)[2] + rng.normal(size=PEOPLE)
    write_fileset("d", dosages)
    write_values("pheno", QT=trait, CC=1 + (trait > 1))
    write_values("covar", AGE=age)
    write_values("within", CLUSTER=np.array(["a", "B", "c 1", "7"])[clusters])
    return imputed(dosages), np.c_[np.eye(4)[clusters], age], trait, clusters


def scan(trait, **more):
    return assoc(Study(bfile="d", pheno="pheno", pheno_name=trait, **more), run=Run(force=True))


def test_linear_test_within_clusters_matches_statsmodels(data):
    dosages, design, trait, clusters = data
    fits = [sm.OLS(trait, np.c_[snp, design]).fit() for snp in dosages]
    ours = scan("QT", covar="covar", within="within")
    np.testing.assert_allclose(
        ours[["BETA", "SE", "P"]], [(f.params[0], f.bse[0], f.pvalues[0]) for f in fits], rtol=1e-8
    )
    traits = (
        ReplicateTraits(Store("pathway.store").scan().origin.parts[0].model, (1,))
        .block(0, 0)
        .traits[:PEOPLE]
    )
    for cluster in range(4):
        own = np.sort(traits[clusters == cluster], axis=0)
        assert (own == own[:, :1]).all()
    assert len(np.unique(traits, axis=1).T) == 128


def test_score_test_within_clusters_matches_statsmodels(data):
    dosages, design, trait, _ = data
    null = sm.GLM(1 * (trait > 1), design, sm.families.Binomial()).fit(tol=1e-12)
    theirs = [np.ravel(null.score_test(exog_extra=snp[:, None])[1])[0] for snp in dosages]
    np.testing.assert_allclose(scan("CC", covar="covar", within="within")["P"], theirs, rtol=1e-6)


def test_matched_pairs_get_the_conditional_logistic_score_test(data):
    status, pairs = np.arange(PEOPLE) % 2, np.arange(PEOPLE) // 2
    write_values("pheno", CC=1 + status)
    write_values("within", PAIR=pairs)
    models = [ConditionalLogit(status, snp[:, None], groups=pairs) for snp in data[0]]
    theirs = [m.score(np.zeros(1))[0] / np.sqrt(-m.hessian(np.zeros(1)).item()) for m in models]
    np.testing.assert_allclose(scan("CC", within="within")["Z"], theirs, rtol=1e-5)


def test_people_without_a_cluster_are_dropped(data):
    write_values("within", C=["NA"] * 10 + ["a", "A", "b"] * 100)
    scan("QT", within="within")
    assert Store("pathway.store").facts().people == 300
    write_values("within", C=range(PEOPLE))
    with pytest.raises(PathwayError, match="covariates and clusters"):
        scan("QT", within="within")


def test_conditioning_is_a_covariate_without_the_missing_calls(data):
    dosages, _, trait, _ = data
    called = dosages[2] % 1 == 0
    ours = scan("QT", condition="rs3").set_index("SNP")
    assert read_table("pathway.assoc.dropped.tsv").to_numpy().tolist() == [
        ["SNP", "rs3", "explained by the covariates"]
    ]
    values = imputed(np.where(dosages % 1, MISSING, dosages)[:, called])
    design = sm.add_constant(values[2])
    theirs = [
        sm.OLS(trait[called], np.c_[snp, design]).fit().pvalues[0]
        for snp in np.delete(values, 2, 0)
    ]
    np.testing.assert_allclose(ours["P"], theirs, rtol=1e-8)
    listed = scan("QT", condition=write_rows("hits", [["rs3"], ["RS9"]]))
    assert listed.equals(scan("QT", condition=["rs9", "rs3"]))
    with pytest.raises(PathwayError, match="'rs99' is neither a file nor the id"):
        scan("QT", condition="rs99")


def write_sexes(prefix, sexes):
    fam = pd.read_csv(f"{prefix}.fam", sep="\t", header=None)
    write_rows(
        f"{prefix}.fam", fam.assign(sex=sexes)[[0, 1, 2, 3, "sex", 5]].astype(object).to_numpy()
    )


def test_x_is_adjusted_for_sex_among_people_of_known_sex(data):
    rng, trait = np.random.default_rng(2), data[2]
    sexes = rng.choice(3, PEOPLE, p=[0.1, 0.45, 0.45])
    dosages = rng.integers(0, 3, (4, PEOPLE))
    dosages[2:, sexes == 1] = rng.choice(3, (2, (sexes == 1).sum()), p=[0.58, 0.02, 0.4])
    write_fileset("d", dosages, make_bim([1, 1, "X", 23]))
    write_sexes("d", sexes)
    ours = scan("QT")
    known, males = sexes > 0, sexes == 1
    on_x = imputed(np.where(males & (dosages[2:] == 1), MISSING, dosages[2:])[:, known])
    fits = [sm.OLS(trait, sm.add_constant(snp)).fit() for snp in dosages[:2]]
    fits += [sm.OLS(trait[known], sm.add_constant(np.c_[snp, males[known]])).fit() for snp in on_x]
    np.testing.assert_allclose(ours["P"], [fit.pvalues[1] for fit in fits], rtol=1e-8)
    write_sexes("d", 0)
    assert len(scan("QT")) == 2
    assert "without the people's sex" in read_table("pathway.assoc.dropped.tsv")["REASON"][0]


@pytest.mark.parametrize(
    "design", ["X", "X with a covariate", "clusters", "pairs with a covariate"]
)
def test_null_p_values_are_uniform(design):
    """On X, most cases are male. Elsewhere, frequencies and risk both follow the cluster."""
    population, rng = Population(PEOPLE, 600), np.random.default_rng(3)
    group = np.arange(PEOPLE) // 2 % 2
    if design[0] == "X":
        population.bim = population.bim.assign(CHR=23, BP=1000 * (population.bim.index + 1))
        one_copy = np.vstack([draw_dosages(rng, PEOPLE, SNPS_PER_GENE) for _ in range(600)])
        halves = np.where(one_copy == 1, rng.integers(2, size=one_copy.shape), one_copy // 2)
        population.dosages = np.where(group == 0, 2 * halves, one_copy)
    else:
        population.dosages[::2, group == 0] = np.minimum(population.dosages[::2, group == 0], 1)
    population.write_genes()
    write_sexes(population.write("d", slice(None)), 1 + group)
    write_values("within", C=np.arange(PEOPLE) // 2 if "pairs" in design else group)
    write_values("covar", AGE=(age := rng.normal(size=PEOPLE)))
    study = {
        "within": None if design[0] == "X" else "within",
        "covar": "covar" if "covariate" in design else None,
    }
    genes, pathways = [], []
    for _ in range(16):
        status = rng.random(PEOPLE) < special.expit(1 - 3 * group + age * bool(study["covar"]))
        if "pairs" in design:
            first = rng.random(PEOPLE // 2) < special.expit(age[::2] - age[1::2])
            status = np.c_[first, ~first].ravel()
        results = analyse(bfile="d", pheno=write_values("pheno", Y=1 + status), **study)
        genes += list(results.genes["P"])
        pathways += list(results.pathways["P"])
    assert (faults(np.array(genes)), faults(np.array(pathways))) == ({}, {})

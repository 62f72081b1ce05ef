"""The SNP tests and their replicates, against PLINK, statsmodels and plain least squares."""

import shutil
import subprocess
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from pathwaycli import Genes, Replicates, Run, Study, artp, assoc, export
from pathwaycli.stages.sources import open_source
from pathwaycli.store import Store
from pathwaycli.study.draws import ReplicateTraits
from pathwaycli.study.source import read_whole
from pathwaycli.workers import start_workers
from tests.cohort import draw_dosages, imputed, write_cohort, write_fileset, write_values
from tests.conftest import read_table

needs_plink = pytest.mark.skipif(not shutil.which("plink1.9"), reason="needs plink1.9")


def plink(line, suffix):
    command = f"plink1.9 --keep-allele-order --silent --out plink {line}"
    subprocess.run(command.split(), check=True)
    return pd.read_csv(f"plink.{suffix}", sep=r"\s+")


@needs_plink
def test_trend_test_matches_plink():
    write_cohort("c", 301, 400, 88, 1, missing=0, planted=0.3)
    ours, theirs = assoc(Study(bfile="c")), plink("--bfile c --model trend-only", "model")
    assert list(ours["SNP"]) == list(theirs["SNP"])
    np.testing.assert_allclose(ours["Z"] ** 2, theirs["CHISQ"], rtol=6e-4, atol=1e-12)
    np.testing.assert_allclose(ours["P"], theirs["P"], rtol=6e-4)


@needs_plink
@pytest.mark.parametrize("covar", [None, "c.covar"])
def test_linear_test_matches_plink(covar):
    write_cohort("c", 301, 400, 88, 1, missing=0, planted=0.3)
    ours = assoc(Study(bfile="c", pheno="c.pheno", pheno_name="QT", covar=covar))
    line = "--bfile c --pheno c.pheno --pheno-name QT --linear hide-covar --ci 0.95"
    theirs = plink(line + (f" --covar {covar}" if covar else ""), "assoc.linear")
    assert list(ours["A1"]) == list(theirs["A1"])
    for mine, other in [("N", "NMISS"), ("BETA", "BETA"), ("SE", "SE"), ("Z", "STAT"), ("P", "P")]:
        np.testing.assert_allclose(ours[mine], theirs[other], rtol=6e-4)


@needs_plink
def test_filters_and_frequencies_match_plink(cohort):
    ours = assoc(Study(bfile="c", maf=0.2, geno=0.01))
    theirs = plink("--bfile c --maf 0.2 --geno 0.01 --make-bed", "bim")
    theirs = plink("--bfile plink --freq", "frq")
    assert list(ours["SNP"]) == list(theirs["SNP"])
    assert list(2 * ours["N"]) == list(theirs["NCHROBS"])
    np.testing.assert_allclose(ours["FREQ"], theirs["MAF"], rtol=6e-4)


@pytest.fixture(params=[0, 0.05], ids=["complete", "missing calls"])
def data(request):
    rng = np.random.default_rng(2)
    covariates = rng.uniform(-1, 1, (250, 2))
    dosages = draw_dosages(rng, 250, 30, request.param, covariates[:, 0], rarest=0.15)
    trait = covariates @ [1, -0.5] + 0.6 * imputed(dosages)[3] + rng.normal(size=250)
    status = 1 * (trait > 0.7)
    write_fileset("d", dosages)
    write_values("d.pheno", QT=trait, CC=status + 1, SKEWED=np.exp(2 * trait))
    write_values("d.covar", A=covariates[:, 0], B=covariates[:, 1])
    return imputed(dosages), sm.add_constant(covariates), trait, status


def study(trait, covar="d.covar", **more):
    return Study(bfile="d", pheno="d.pheno", pheno_name=trait, covar=covar, **more)


def test_linear_test_matches_statsmodels(data):
    dosages, design, trait, _ = data
    fits = [sm.OLS(trait, np.c_[snp, design]).fit() for snp in dosages]
    theirs = [(fit.params[0], fit.bse[0], fit.tvalues[0], fit.pvalues[0]) for fit in fits]
    np.testing.assert_allclose(assoc(study("QT"))[["BETA", "SE", "Z", "P"]], theirs, rtol=1e-8)


@pytest.mark.parametrize("covar", [None, "d.covar"])
def test_score_test_matches_statsmodels(data, covar):
    dosages, design, _, status = data
    design = design if covar else design[:, :1]
    null = sm.GLM(status, design, sm.families.Binomial()).fit(tol=1e-12)
    theirs = [np.ravel(null.score_test(exog_extra=snp[:, None])[1])[0] for snp in dosages]
    ours = assoc(study("CC", covar))
    np.testing.assert_allclose(ours["P"], theirs, rtol=1e-6)
    full = [sm.Logit(status, np.c_[snp, design]).fit(disp=0).params[0] for snp in dosages]
    np.testing.assert_allclose(ours["BETA"], full, rtol=0.15)


def first_blocks(options):
    """The stored cohort, then z and the traits in its first 256 columns."""
    assoc(options)
    stored = Store("pathway.store").scan()
    traits = ReplicateTraits(stored.origin.parts[0].model, (5, int(stored.origin.secret, 16)))
    with start_workers(Run()) as workers:
        z = read_whole(open_source(stored, 5, workers), np.arange(30), 256, workers)
    return stored, z, np.c_[traits.block(0, 0).traits, traits.block(0, 1).traits][:250]


def residuals(values, design):
    return values - design @ np.linalg.lstsq(design, values, rcond=None)[0]


@pytest.mark.parametrize("trait", ["QT", "SKEWED"])
def test_replicates_are_freedman_lane(data, trait):
    dosages, design, *_ = data
    stored, z, traits = first_blocks(study(trait))
    assert (np.sort(traits, axis=0) == np.sort(traits[:, :1], axis=0)).all()
    assert len(np.unique(traits, axis=1).T) == 256
    # The same permutations of the unrounded residuals.
    exact = np.sort(stored.origin.parts[0].model.residuals)[traits.argsort(axis=0).argsort(axis=0)]
    r = np.corrcoef(residuals(dosages.T, design), residuals(exact, design), rowvar=False)[:30, 30:]
    assert np.sqrt(np.mean((z - r * np.sqrt(250 - 3)) ** 2)) < 0.01
    t = stored.snps["Z"]
    np.testing.assert_allclose(z[:, 0], t * np.sqrt(247 / (246 + t**2)), atol=0.02)


def test_replicates_without_covariates_are_trend_tests_of_permuted_labels(data):
    dosages, _, _, status = data
    _, z, traits = first_blocks(study("CC", None))
    assert np.array_equal(traits[:, 0], status)
    assert (traits.sum(axis=0) == status.sum()).all()
    np.testing.assert_allclose(z, np.corrcoef(dosages, traits.T)[:30, 30:] * 250**0.5, atol=1e-6)


def test_replicates_with_covariates_follow_the_fitted_model(data):
    dosages, design, _, status = data
    stored, z, traits = first_blocks(study("CC"))
    risk = sm.Logit(status, design).fit(disp=0).predict()
    weights = risk * (1 - risk)
    assert np.mean((traits[:, 1:].mean(axis=1) - risk) ** 2 / (weights / 255)) == pytest.approx(
        1, abs=0.3
    )
    hat = weights[:, None] * design @ np.linalg.solve(design.T * weights @ design, design.T)
    left = (np.eye(250) - hat) @ (traits - risk[:, None])
    left *= np.linalg.norm(left[:, 0]) / np.linalg.norm(left, axis=0)
    variance = ((dosages - dosages @ hat) ** 2 * weights).sum(axis=1)
    np.testing.assert_allclose(z, dosages @ left / np.sqrt(variance)[:, None], atol=1e-5)
    np.testing.assert_allclose(z[:, 0], stored.snps["Z"], atol=1e-5)


@pytest.mark.parametrize("trait", ["QT", "CC"])
def test_genomic_control_changes_the_observed_column_only(cohort, trait):
    def run(out, **gc):
        options = Study(bfile="c", pheno="c.pheno", pheno_name=trait, **gc)
        genes = artp(
            study=options,
            genes=Genes(genes="c.genes"),
            replicates=Replicates(perms=50),
            run=Run(out=out),
        ).genes
        export("snp", run=Run(out=out))
        return read_table(f"{out}.assoc.tsv"), read_table(f"{out}.matrix.snp.tsv"), genes

    _, plain, _ = run("plain")
    table, matrix, genes = run("gc", gc_lambda=1.5)
    assert matrix.drop(columns="OBS").equals(plain.drop(columns="OBS"))
    np.testing.assert_allclose(
        matrix["OBS"], stats.chi2.sf(stats.chi2.isf(plain["OBS"], 1) / 1.5, 1), rtol=1e-4
    )
    np.testing.assert_allclose(
        table["P_GC"], stats.chi2.sf(stats.chi2.isf(table["P"], 1) / 1.5, 1), rtol=1e-4
    )
    np.testing.assert_allclose(
        genes["BEST_P"], table.set_index("SNP")["P_GC"][genes["BEST_SNP"]], rtol=1e-5
    )
    assert run("low", gc_lambda=0.8)[1].equals(plain)


def test_gc_brings_an_inflated_median_to_one_half():
    rng = np.random.default_rng(3)
    ancestry = rng.choice([-1, 1], 300)
    write_fileset("d", draw_dosages(rng, 300, 501, ancestry=ancestry))
    write_values("d.pheno", QT=ancestry + rng.normal(size=300))
    table = assoc(study("QT", None, gc=True, maf=0))
    assert table["P"].median() < 0.2
    assert table["P_GC"].median() == pytest.approx(0.5)


def test_p_below_the_range_of_floats_is_written_in_full():
    rng = np.random.default_rng(4)
    dosages = draw_dosages(rng, 3000, 2, rarest=0.3, linkage=0)
    write_fileset("d", dosages, status=1 + (dosages[0] > 0))
    z = assoc(Study(bfile="d"))["Z"][0]
    written = Decimal(pd.read_csv("pathway.assoc.tsv", sep="\t", dtype=str)["P"][0])
    assert written.ln() < -800
    assert float(written.ln()) == pytest.approx(np.log(2) + stats.norm.logsf(z), abs=1e-4)

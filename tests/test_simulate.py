"""Simulated cohorts have the truth that they claim, and power runs analyse them like real data."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from pandas_plink import Chunk, read_plink1_bin
from scipy import stats

from pathwaycli import (
    Genes,
    PathwayError,
    PathwayTest,
    Replicates,
    Run,
    Sets,
    Simulation,
    Study,
    artp,
    assoc,
    enrich,
    simulate,
)
from pathwaycli.formats import plink
from pathwaycli.options import EnrichmentTest
from pathwaycli.simulation.haplotypes import draw_genotypes
from pathwaycli.simulation.presets import PRESETS
from tests import cohort as made
from tests.conftest import pathway, read_table, snapshot

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

SMALL = {"gene_count": 30, "set_count": 3}
SIM_GENES, SIM_SETS = Genes(genes="pathway.genes"), Sets(sets="pathway.gmt")


def dosages(prefix="pathway"):
    """People x SNPs, by id."""
    data = read_plink1_bin(f"{prefix}.bed", verbose=False, ref="a0", chunk=Chunk(None, None))
    return data.swap_dims(variant="snp").to_pandas()


@given(st.integers(0, 2**32), st.integers(1, 30))
def test_pack_and_unpack(seed, people):
    values = np.random.default_rng(seed).integers(0, 4, (5, people), np.uint8)
    assert np.array_equal(plink.pack(values), made.pack(values))
    assert np.array_equal(plink.unpack(made.pack(values), people), values)


def test_built_in_linkage_decays_and_frequencies_vary():
    values = draw_genotypes(np.random.default_rng(0), 1500, 1000)
    r2 = np.corrcoef(values) ** 2
    near, middle, far = (np.diagonal(r2, gap).mean() for gap in (1, 10, 100))
    assert near > 2 * middle > 20 * far
    assert np.quantile(values.mean(axis=1) / 2, [0.05, 0.95]) == pytest.approx(
        [0.08, 0.47], abs=0.05
    )


def test_with_no_input_the_files_are_ready_and_the_planted_set_wins():
    pathway("simulate", check=True)
    truth = read_table("pathway.truth.tsv")
    assert (list(truth), len(truth)) == (["SNP", "GENE", "EFFECT"], 10)
    study = Study(bfile="pathway", pheno="pathway.pheno")
    results = artp(study=study, genes=SIM_GENES, sets=SIM_SETS, replicates=Replicates(perms=500))
    assert results.genes["N_SNPS"].sum() == 4000
    assert results.pathways["PATHWAY"][0] == "PLANTED"
    assert set(truth["GENE"]) < set(Path("pathway.gmt").read_text().splitlines()[0].split())


def test_odds_ratios_are_as_stated():
    truth = simulate(
        Simulation(**SMALL, cases=20_000, controls=30_000, causal_genes=3, odds_ratio=1.6)
    )
    status = read_table("pathway.pheno")["TRAIT"].to_numpy() - 1
    assert (status.sum(), len(status)) == (20_000, 50_000)
    fit = sm.Logit(status, sm.add_constant(dosages()[truth["SNP"]].to_numpy(float))).fit(disp=0)
    np.testing.assert_allclose(np.abs(truth["EFFECT"]), np.log(1.6))
    assert (np.abs(fit.params[1:] - truth["EFFECT"]) < 4 * fit.bse[1:]).all()


def test_shares_of_variance_are_as_stated():
    truth = simulate(Simulation(**SMALL, samples=40_000, causal_genes=4, variance=0.1))
    trait, causal = read_table("pathway.pheno")["TRAIT"], dosages()[truth["SNP"]].to_numpy(float)
    assert trait.var() == pytest.approx(1, abs=0.03)
    np.testing.assert_allclose(np.corrcoef(trait, causal.T)[0, 1:] ** 2, 0.1, atol=0.012)
    np.testing.assert_allclose(
        sm.OLS(trait, sm.add_constant(causal)).fit().params[1:], truth["EFFECT"], atol=0.03
    )


def test_untyped_hides_the_causal_snps_and_nothing_else():
    truth, typed = simulate(Simulation(**SMALL)), dosages()
    assert simulate(Simulation(**SMALL, untyped=True)).equals(truth)
    assert dosages().equals(typed.drop(columns=truth["SNP"]))


def test_a_panel_gives_whole_genes_from_independent_donors():
    rng = np.random.default_rng(0)
    # A1 is the major allele, the genes B and C overlap, and A repeats B's first SNPs.
    values = 2 - made.draw_dosages(rng, 50, 14, rarest=0.2)
    values[:4], values[13, 0] = values[4:8], made.MISSING
    made.write_fileset("panel", values)
    spans = {"A": (1, 4), "B": (5, 10), "C": (9, 14)}
    made.write_rows(
        "genes", [(1, a * made.SPACING, b * made.SPACING, g) for g, (a, b) in spans.items()]
    )
    sets = Sets(sets=made.write_rows("gmt", [("one", "", "B"), ("two", "", "A", "absent")]))
    request = Simulation(bfile="panel", cases=3000, causal_set="two", odds_ratio=2)
    truth = simulate(request, genes=Genes(genes="genes", window=0), sets=sets)
    drawn = dosages().fillna(made.MISSING).to_numpy(int)
    for locus in (slice(0, 4), slice(4, 14)):
        assert set(map(tuple, drawn[:, locus])) == set(map(tuple, values[locus].T))
    assert abs(np.corrcoef(drawn[:, 0], drawn[:, 4])[0, 1]) < 0.05
    assert (list(truth["GENE"]), list(truth["EFFECT"])) == (["A"], [-np.log(2)])
    beta = assoc(Study(bfile="pathway")).set_index("SNP")["BETA"][truth["SNP"][0]]
    assert beta == pytest.approx(-np.log(2), abs=0.15)


def test_a_trait_alone_on_own_genotypes(cohort):
    request = Simulation(bfile="c", trait_only=True, causal_genes=1, variance=0.6)
    truth = simulate(request, genes=Genes(genes="c.genes"))
    assert not Path("pathway.bed").exists()
    table = assoc(Study(bfile="c", pheno="pathway.pheno")).set_index("SNP")
    assert table["P"].idxmin() == truth["SNP"][0]
    assert table["BETA"][truth["SNP"][0]] == pytest.approx(truth["EFFECT"][0], rel=0.2)


@pytest.mark.parametrize(
    ("preset", "genes", "snps", "causal"),
    [
        ("pathway-12-null", 12, 516, []),
        ("pathway-12-small", 12, 516, [8] * 4),
        ("pathway-12-medium", 12, 516, [33, 34, 36, 37]),
        ("pathway-12-large", 12, 516, [75, 83, 90, 96]),
        ("pathway-110", 110, 1517, None),
    ],
)
def test_presets_have_the_papers_sizes(preset, genes, snps, causal):
    truth = simulate(Simulation(preset=preset))
    sizes = artp(
        study=Study(bfile="pathway"), genes=SIM_GENES, replicates=Replicates(perms=9)
    ).genes.set_index("GENE")["N_SNPS"]
    assert (len(sizes), sizes.sum()) == (genes, snps)
    if causal is None:
        assert (len(truth), sizes.min(), sizes.max()) == (5, 10, 20)
    else:
        assert sorted(sizes[truth["GENE"]]) == causal


def test_a_preset_takes_genes_of_its_sizes_from_a_panel():
    made.write_cohort("p", 60, 9000, genes=150, sets=1)
    simulate(
        Simulation(preset="pathway-12-small", bfile="p"), genes=Genes(genes="p.genes", window=0)
    )
    genes = artp(
        study=Study(bfile="pathway", maf=0), genes=SIM_GENES, replicates=Replicates(perms=9)
    ).genes
    assert sorted(genes["N_SNPS"]) == PRESETS["pathway-12-small"].sizes


@pytest.mark.parametrize("classic", [False, True])
def test_a_power_run_finds_the_p_values_of_the_written_cohort(classic):
    request = Simulation(preset="pathway-12-medium", cases=150, untyped=True)
    replicates = Replicates(perms=199, classic=classic)
    simulate(request)
    for method in PRESETS[request.preset].methods[:3]:
        p = artp(
            study=Study(bfile="pathway"),
            genes=SIM_GENES,
            replicates=replace(replicates, snp_cuts=method.snp_cuts),
            sets=SIM_SETS,
            test=PathwayTest(level=method.level, gene_cuts=method.cuts),
            run=Run(force=True),
        ).pathways["P"][0]
        tables = [
            simulate(replace(request, replicates=1, alpha=alpha), replicates=replicates)
            for alpha in (p, p - 0.001)
        ]
        assert [table.set_index("METHOD")["RATE"][method.name] for table in tables] == [1, 0]


def test_a_guo_run_finds_the_q_values_of_the_written_cohort():
    request = Simulation(preset="guo-2", gene_count=600, set_count=30, samples=300)
    assert len(simulate(request)) == 75
    replicates = Replicates(perms=200)
    rates = simulate(replace(request, replicates=1, alpha=0.8), replicates=replicates).set_index(
        "METHOD"
    )["RATE"]
    for null in EnrichmentTest.NULLS:
        study = Study(bfile="pathway", gc=True)
        table = enrich(
            study=study,
            genes=SIM_GENES,
            sets=SIM_SETS,
            replicates=replicates,
            test=EnrichmentTest(null=null),
        )
        assert rates[null] == (table["Q"] < 0.8).mean()
    assert rates.nunique() > 2


def test_power_curve():
    request = Simulation(
        **SMALL, cases=[100, 800], causal_genes=3, odds_ratio=[1, 1.4], replicates=60
    )
    table = simulate(request, replicates=Replicates(perms=99), run=Run(out="a/run", threads=1))
    simulate(request, replicates=Replicates(perms=99), run=Run(out="b/run", threads=3, memory=600))
    assert snapshot("a") == snapshot("b")
    assert list(snapshot("a")) == ["run.power.tsv"]
    rates = table.set_index(["ODDS_RATIO", "CASES", "METHOD"])["RATE"].sort_index()
    assert len(rates) == 12
    assert (rates[1] <= stats.binom.ppf(0.999, 60, 0.05) / 60).all()
    assert (rates[1.4, 800] > rates[1.4, 100] + 0.4).all()
    for row in table.itertuples():
        interval = stats.binomtest(round(60 * row.RATE), 60).proportion_ci()
        assert (row.CI_LOW, row.CI_HIGH) == pytest.approx(interval)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"causal_genes": 21}, "21 causal genes were asked for, but 20"),
        ({"causal_genes": 3, "variance": 0.4}, "would explain 120%"),
        ({"causal_set": "nothing"}, "'nothing' is not among the sets"),
        ({"cases": 10, "samples": 10}, "Choose one kind"),
        ({"cases": [10, 20]}, "needs --replicates"),
        ({"cases": [10, 20], "controls": [10, 20, 30], "replicates": 1}, "pair up"),
        ({"alpha": 1e-4, "replicates": 1}, "Raise --perms"),
        ({"alpha": 0.01}, "Add --replicates"),
        ({"preset": "pathway-12-null", "odds_ratio": 2}, "no causal gene"),
        ({"preset": "pathway-12-small", "causal_genes": 5}, "the size of the preset"),
        ({"odds_ratio": 0}, "--odds-ratio must be from"),
        ({"trait_only": True}, "needs the genotypes"),
        ({"bfile": "c"}, "both --bfile and its --genes"),
        ({"gene_count": 100_000, "gene_snps": 1000}, "raise --memory"),
    ],
)
def test_impossible_requests(fields, message):
    with pytest.raises(PathwayError, match=message):
        simulate(Simulation(**fields))
    assert not list(Path().iterdir())


def test_a_panel_gene_without_a_usable_snp(cohort):
    genes = Genes(genes=made.write_rows("genes", [(1, 1, 9000, "A"), (1, 10**8, 10**8, "EMPTY")]))
    sets = Sets(sets=made.write_rows("gmt", [("both", "", "A", "EMPTY"), ("none", "", "EMPTY")]))
    with pytest.raises(PathwayError, match=r"but 1 genes of the set 'both' have a usable SNP"):
        simulate(Simulation(bfile="c", causal_genes=2), genes=genes, sets=sets)
    with pytest.raises(PathwayError, match="'none' has no gene with a usable SNP"):
        simulate(Simulation(bfile="c", causal_set="none"), genes=genes, sets=sets)
    with pytest.raises(PathwayError, match="too few separate genes with 96 usable SNPs"):
        simulate(Simulation(bfile="c", preset="pathway-12-null"), genes=genes)


def test_real_files_are_not_overwritten(cohort):
    before = snapshot(".")
    with pytest.raises(PathwayError, match="is not from a simulation"):
        simulate(run=Run(out="c"))
    with pytest.raises(PathwayError, match="is an input of this run"):
        simulate(Simulation(bfile="c"), genes=Genes(genes="c.genes"), run=Run(out="c", force=True))
    assert snapshot(".") == before
    simulate(Simulation(**SMALL))
    Path("pathway.pheno").write_text("FID IID BMI\n")
    with pytest.raises(PathwayError, match=r"pathway.pheno is not from a simulation"):
        simulate(Simulation(**SMALL))


def test_causal_snps_are_distinct_and_vary(cohort):
    genes = Genes(genes=made.write_rows("genes", [(1, 1, 20_000, name) for name in "ABC"]))
    assert simulate(Simulation(bfile="c"), genes=genes)["SNP"].nunique() == 3
    truth = simulate(Simulation(preset="guo-2", gene_count=300, set_count=20, samples=4))
    assert np.isfinite(truth["EFFECT"]).all()

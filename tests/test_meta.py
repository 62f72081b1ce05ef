"""Meta-analysis: the weighted Z, its replicates, and stores that are shared."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pathwaycli import Genes, PathwayError, Replicates, Run, Study, artp, assoc, export, permute
from pathwaycli.store import Store
from tests.cohort import write_rows
from tests.conftest import read_table, snapshot
from tests.studies import Population, agreement, analyse, on_other_strand, save
from tests.test_assoc import needs_plink, plink
from tests.test_calibration import faults

FIRST, SECOND, BOTH, REFERENCE = slice(500, 1700), slice(1700, None), slice(500, None), slice(500)
STORES = ["a.store", "b.store"]


@pytest.fixture(scope="module")
def population():
    return Population(2500, 300)


@pytest.fixture
def trait(population):
    population.write_genes()
    population.rng = np.random.default_rng(2)
    return population.trait(0.002)


def store(out, **study):
    return assoc(Study(**study), run=Run(out=out, force=True))


def pooled():
    return assoc(Study(meta=STORES), run=Run(force=True)).set_index("SNP")


def normal(table):
    table = table.set_index("SNP")
    return np.sign(table["BETA"]) * stats.norm.isf(table["P"] / 2)


def test_two_halves_with_swapped_alleles_give_about_the_whole(population, trait):
    swap, bim = population.rng.random(len(population.bim)) < 0.5, population.bim.copy()
    bim.loc[swap, ["A1", "A2"]] = bim.loc[swap, ["A2", "A1"]].to_numpy()
    dosages = np.where(swap[:, None], 2 - population.dosages, population.dosages)
    store("a", bfile=population.write("a", FIRST, trait))
    store("b", bfile=population.write("b", SECOND, trait, bim, dosages))
    whole = analyse("whole", 3000, bfile=population.write("whole", BOTH, trait))
    halves = analyse("halves", 3000, meta=STORES)
    z = [read_table(f"{out}.assoc.tsv")["Z"] for out in ("whole", "halves")]
    assert abs(z[0] - z[1]).max() < 0.25
    assert (
        min(agreement(whole.genes, halves.genes), agreement(whole.pathways, halves.pathways)) > 0.98
    )


def test_weights_snps_strands_trait_types_and_sources(population, trait):
    status = 1 + (trait > 0.8)
    first = store(
        "a",
        bfile=population.write("a", FIRST, status),
        extract=write_rows("x", [population.bim["SNP"][:2000]]),
    )
    theirs = population.statistics(SECOND, trait)[400:]
    reference = on_other_strand(population.bim, population.bim.index % 2 == 0)
    given = on_other_strand(theirs, theirs.index % 2 == 0)
    store("b", sumstats=save(given), bfile=population.write("ref", REFERENCE, bim=reference))

    cases = (status[FIRST] == 2).sum()
    z = pd.DataFrame({"a": normal(first), "b": normal(theirs)})
    ambiguous = population.bim.set_index("SNP").eval("A1 + A2", engine="python").isin(["AT", "GC"])
    z.loc[ambiguous & z["a"].notna(), "b"] = np.nan
    weights = z.notna() * np.sqrt([4 / (1 / cases + 1 / (1200 - cases)), 800])
    expected = (z * weights).sum(axis=1) / np.sqrt((weights**2).sum(axis=1))
    found = pooled()
    assert len(found) == 2400
    np.testing.assert_allclose(found["Z"], expected[found.index], atol=1e-5)

    permute(genes=Genes(genes="genes"), replicates=Replicates(perms=2000))
    export("snp")
    matrix = read_table("pathway.matrix.snp.tsv").set_index("ID")
    np.testing.assert_allclose(matrix["OBS"], found["P"], rtol=1e-3)
    for snps in (slice(400), slice(400, 2000), slice(2000, None)):
        assert stats.chi2.isf(matrix.to_numpy()[snps, 1:], 1).mean() == pytest.approx(1, abs=0.01)


def test_two_studies_on_one_reference_are_calibrated(population, trait):
    population.write("ref", REFERENCE)
    genes = []
    for _ in range(12):
        null = population.trait()
        for out, people in (("a", FIRST), ("b", SECOND)):
            store(out, sumstats=save(population.statistics(people, null)), bfile="ref")
        genes += list(analyse(meta=STORES).genes["P"])
    assert faults(np.array(genes)) == {}


def test_a_shared_store_serves_alone_and_holds_no_ones_values(population, trait):
    for out, people in (("a", FIRST), ("b", SECOND)):
        permute(
            study=Study(bfile=population.write(out, people, trait)),
            genes=Genes(genes="genes"),
            replicates=Replicates(perms=300, save_snps=True),
            run=Run(out=out),
        )
    expected = analyse("with", 300, meta=STORES)
    with np.load("b.store.private.npz") as private:
        secrets = [
            private["autosomes_residuals"][:2].tobytes(),
            b"s1700\ns1701",
            private["facts"].item().split('"secret": "')[1][:32].encode(),
        ]
    assert not [name for name, data in snapshot("b.store").items() for s in secrets if s in data]

    shutil.move("b.store", "sent.store")
    Path("b.bed").unlink()
    stores = ["a.store", "sent.store"]
    found = analyse(replicates=Replicates(max_perms=9999), meta=stores)
    assert found.genes.equals(expected.genes)
    assert found.pathways.equals(expected.pathways)
    with pytest.raises(PathwayError, match="has only 300 replicates"):
        analyse(perms=301, meta=stores)
    permute(replicates=Replicates(perms=50), run=Run(out="a", force=True))
    assoc(Study(bfile="a", maf=0.2), run=Run(out="a", force=True))
    with pytest.raises(PathwayError, match=r"a.store is gone, or holds other work"):
        artp(replicates=Replicates(perms=20), run=Run(force=True))


def test_the_draws_of_a_shared_reference_cannot_be_told_from_its_store(population, trait):
    statistics, scans = save(population.statistics(SECOND, trait)), []
    for people in (SECOND, FIRST):
        store("a", sumstats=statistics, bfile=population.write("ref", people))
        scans.append(Store("a.store").scan())
    assert scans[0].facts.key == scans[1].facts.key
    assert scans[0].origin.secret != scans[1].origin.secret


@needs_plink
def test_odds_ratios_tell_the_effective_size(population, trait):
    population.write("a", BOTH, 1 + (trait > np.quantile(trait[BOTH], 0.9)))
    plink("--bfile a --logistic", "assoc.logistic")
    store("b", sumstats="plink.assoc.logistic", bfile=population.write("ref", REFERENCE))
    sizes = Store("b.store").scan().snps["N_EFF"]
    assert sizes.median() == pytest.approx(4 / (1 / 200 + 1 / 1800), rel=0.1)


def test_a_store_without_genotypes_or_replicates_is_named(population, trait):
    store("a", bfile=population.write("a", FIRST, trait))
    store("b", bfile=population.write("b", SECOND, trait))
    Path("b.bed").unlink()
    with pytest.raises(PathwayError, match=r"b.store has neither .* --save-snps"):
        pooled()


def test_the_same_study_twice_is_refused(population, trait):
    store("a", bfile=population.write("a", FIRST, trait))
    with pytest.raises(PathwayError, match="hold the same study"):
        assoc(Study(meta=["a.store", "a"]))
    store("b", sumstats="a.assoc.tsv", bfile=population.write("ref", REFERENCE))
    with pytest.raises(PathwayError, match="hold the same study"):
        pooled()


@pytest.mark.parametrize(("snps", "renamed"), [(60, False), (320, True), (2400, True)])
def test_people_in_two_studies_are_refused(population, trait, snps, renamed):
    bim, dosages = population.bim[:snps], population.dosages[:snps]
    store("a", bfile=population.write("a", FIRST, trait, bim, dosages))
    population.write("b", slice(1697, None), trait, bim, dosages)
    if renamed:
        Path("b.fam").write_text(Path("b.fam").read_text().replace("s", "other"))
    store("b", bfile="b")
    with pytest.raises(PathwayError, match="3 people in common, such as 's1697'"):
        pooled()


def test_strangers_with_the_same_ids_and_status_get_their_own_draws(population, trait):
    for out, people in (("a", slice(1000)), ("b", slice(1000, 2000))):
        population.write(out, people)
        write_rows(f"{out}.fam", ((n, n, 0, 0, 0, 1 + n % 2) for n in range(1000)))
        store(out, bfile=out)
    assert len(pooled()) == 2400
    offsets = [member.seed_offset for member in Store("pathway.store").scan().origin.members]
    assert offsets[0] != offsets[1]


@pytest.mark.parametrize(
    ("kept", "message"),
    [
        (["SNP", "N", "P"], "no signed statistics"),
        (["SNP", "A1", "A2", "BETA", "P"], "--sample-size"),
    ],
)
def test_what_a_study_lacks_is_named(population, trait, kept, message):
    store("a", bfile=population.write("a", FIRST, trait))
    population.write("ref", REFERENCE)
    store("b", sumstats=save(population.statistics(SECOND, trait)[kept]), bfile="ref")
    with pytest.raises(PathwayError, match=f"b.store has .*{message}"):
        pooled()

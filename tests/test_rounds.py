"""Further rounds of replicates for the rows at the floor."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pathwaycli import Genes, PathwayTest, Replicates, Run, Sets, Study, artp, assoc, permute
from pathwaycli.options import DEFAULT_MAX_PERMS
from tests.cohort import write_rows
from tests.conftest import snapshot
from tests.studies import Population, analyse, save
from tests.test_calibration import faults

GENES, SETS = Genes(genes="genes", window=0), Sets(sets="gmt")
RESULT = ["K", "P", "P_SE", "N_PERM", "AT_FLOOR", "P_TAIL"]


@pytest.fixture(scope="module")
def population():
    return Population(900, 100)


@pytest.fixture
def studies(population):
    population.write_genes()
    population.rng = np.random.default_rng(2)
    trait, first, second = population.trait(0.03, every=20), slice(400), slice(400, 800)
    return {
        "genotypes": {"bfile": population.write("d", first, trait)},
        "sumstats": {
            "sumstats": save(population.statistics(second, trait)),
            "bfile": population.write("ref", slice(800, None)),
        },
    }


@pytest.mark.parametrize(
    ("kind", "level"),
    [("genotypes", "gene"), ("genotypes", "snp"), ("sumstats", "gene"), ("meta", "gene")],
)
def test_a_round_gives_what_a_first_pass_of_its_size_would(studies, kind, level):
    if kind == "meta":
        for name, options in studies.items():
            assoc(Study(**options), run=Run(out=name))
    job = {"study": Study(**studies.get(kind, {"meta": list(studies)})), "genes": GENES}

    def run(perms, most):
        replicates, test = Replicates(perms=perms, max_perms=most), PathwayTest(level=level)
        results = artp(**job, replicates=replicates, sets=SETS, test=test, run=Run(force=True))
        tables = results.genes, results.pathways
        return pd.concat([table.set_index(table.columns[0])[RESULT] for table in tables])

    deep, plain = run(200, 17_000), {perms: run(perms, perms) for perms in (200, 2000, 17_000)}
    for name, row in deep.iterrows():
        resolved = (table.loc[name] for table in plain.values() if not table["AT_FLOOR"][name])
        assert row.equals(next(resolved, plain[17_000].loc[name]))
    assert set(deep["N_PERM"]) == set(plain)


def test_by_default_one_strong_gene_among_15000_is_a_discovery(monkeypatch):
    monkeypatch.setattr("pathwaycli.stages.rounds.DEFAULT_MAX_PERMS", DEFAULT_MAX_PERMS)
    population = Population(100, 1)
    dosages = np.random.default_rng(1).binomial(2, 0.3, (15_000, 100))
    bim = population.bim.loc[[0] * 15_000].assign(BP=np.arange(1, 15_001), SNP=np.arange(15_000))
    population.write("d", slice(None), dosages[77] + population.trait() / 2, bim, dosages)
    genes = write_rows("genes", ((1, n + 1, n + 1, f"G{n}") for n in range(15_000)))
    best = artp(study=Study(bfile="d"), genes=Genes(genes=genes, window=0)).genes.iloc[0]
    assert (best["GENE"], best["N_PERM"]) == ("G77", 1_000_000)
    assert best["Q"] < 0.05


def test_the_budget_takes_the_best_rows(studies, monkeypatch):
    monkeypatch.setattr("pathwaycli.stages.rounds.DEFAULT_MAX_PERMS", 1000)
    monkeypatch.setattr("pathwaycli.stages.rounds._LEAST_BUDGET", 0)
    first = permute(
        study=Study(**studies["genotypes"]), genes=GENES, replicates=Replicates(perms=100)
    )
    waiting = first[first["AT_FLOOR"] == 1].sort_values("P_TAIL", kind="stable")["GENE"]
    genes = artp().genes
    # The first pass had 800 SNPs x 100, and a gene costs its 8 SNPs and as many again.
    assert set(genes["GENE"][genes["N_PERM"] == 1000]) == set(waiting[:5]) != set(waiting)
    everyone = artp(replicates=Replicates(max_perms=1000)).genes
    assert set(everyone["GENE"][everyone["N_PERM"] == 1000]) == set(waiting)


def test_stages_and_memory_change_no_byte_and_genes_keep_their_rounds(studies, caplog):
    job = {"study": Study(**studies["genotypes"]), "genes": GENES}
    job["replicates"] = Replicates(perms=1000, max_perms=100_000)
    first = artp(**job, sets=SETS, run=Run(out="a/run"))
    permute(**job, run=Run(out="b/run"))
    artp(sets=SETS, run=Run(out="b/run", threads=1, memory=440))
    assert snapshot("a") == snapshot("b")
    Path("d.bed").unlink()
    again = artp(sets=SETS, run=Run(out="a/run"))
    assert again.genes.equals(first.genes)
    assert set(again.pathways["N_PERM"]) == {1000}
    assert "no more replicates: " in caplog.text


def test_null_p_values_stay_uniform_through_the_rounds():
    population = Population(100, 1500)
    population.write_genes()
    population.write("d", slice(None))
    genes, pathways = [], []
    for _ in range(16):
        pheno = write_rows("p", ((f"s{n}", value) for n, value in enumerate(population.trait())))
        results = analyse(bfile="d", pheno=pheno, replicates=Replicates(perms=99, max_perms=9900))
        genes += list(results.genes["P"])
        pathways += list(results.pathways["P"])
    assert (faults(np.array(genes)), faults(np.array(pathways))) == ({}, {})


def test_p_without_the_top_locus(studies):
    pathways = analyse(**studies["genotypes"]).pathways.set_index("PATHWAY")
    assert pathways["P_NO_TOP"].isna().all()  # The genes of each set are neighbours.
    write_rows(
        "gmt",
        [
            ["one hit", "", "G0", "G1", "G7", "G33"],
            ["rest", "", "G7", "G33"],
            ["two hits", "", "G0", "G20"],
        ],
    )
    pathways = artp(sets=SETS).pathways.set_index("PATHWAY")
    assert pathways["P_NO_TOP"]["one hit"] == pathways["P"]["rest"] > 0.05
    assert pathways["P_NO_TOP"]["two hits"] < 0.05

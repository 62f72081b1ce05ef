"""Matrices from other tools, and from our own export."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pathwaycli import (
    Genes,
    PathwayError,
    Replicates,
    Run,
    Sets,
    Study,
    artp,
    assoc,
    enrich,
    export,
)
from tests import literal
from tests.cohort import write_cohort, write_rows
from tests.conftest import read_table
from tests.gene_files import damaged, shares_folder
from tests.test_assoc import needs_plink, plink

IDS = [f"rs{number}" for number in range(1, 41)]
MAPPING = [("SNP", "GENE"), *((snp, f"G{number // 8}") for number, snp in enumerate(IDS))]


@pytest.fixture
def p():
    write_rows("map", MAPPING)
    values = np.random.default_rng(1).random((40, 301))
    values[3, 0] = 1e-9
    return values


def gengen(lists, own=None):
    header = ["Marker", "Chr", "Position", "A:B", *(own or {}), *lists]
    rows = [
        [snp, 1, 100 * n + 1, "A:B", *(v[n] for v in (own or {}).values())]
        + ["," + ",".join(map(str, values[n])) for values in lists.values()]
        for n, snp in enumerate(IDS)
    ]
    return write_rows("permuted", [header, *rows])


def in_artps_layout(p):
    write_rows("observed", [IDS, p[:, 0], [0] * 40, ["NA"] * 40, ["NA"] * 40], ",")
    return {"observed": "observed", "permuted": write_rows("permuted", [IDS, *p.T[1:]], ",")}


def in_gengens_layout(p, df):
    chi2 = stats.chi2.isf(p, df)
    write_rows("observed", [("Marker", "CHI2"), *list(zip(IDS, chi2[:, 0], strict=True))[::-1]])
    return {"observed": "observed", "permuted": gengen({"CHI2_PERM": chi2[:, 1:]})}


def with_gengens_full_header(p):
    lists = {"CHI2_PERM": 1 / p[:, 1:], "CHI2_P_PERM": p[:, 1:]}
    return {"permuted": gengen(lists, {"CHI2": 1 / p[:, 0], "CHI2_P": p[:, 0]})}


def as_plain_table(p):
    table = pd.DataFrame(stats.norm.isf(p / 2) * np.sign(np.sin(p * 1e6)), IDS)
    table.rename(columns={0: "obs"}).to_csv("permuted", index_label="id", quoting=2)
    return {"permuted": "permuted"}


LAYOUTS = {
    "ARTP": in_artps_layout,
    "GenGen, 1 df": lambda p: in_gengens_layout(p, 1),
    "GenGen, 2 df": lambda p: in_gengens_layout(p, 2),
    "GenGen, full header": with_gengens_full_header,
    "signed z with quotes": as_plain_table,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_papers_result(p, layout):
    results = artp(
        study=Study(**LAYOUTS[layout](p)),
        genes=Genes(mapping="map"),
        replicates=Replicates(classic=True, max_perms=10_000),
    )
    genes = [literal.classic(p[n : n + 8], literal.paper_cuts(8, 5))[0] for n in range(0, 40, 8)]
    found = results.genes.set_index("GENE").sort_index()
    assert list(found["P"]) == [float(gene[0]) for gene in genes]
    assert list(found["N_PERM"]) == [300] * 5
    np.testing.assert_allclose(found["BEST_P"], p[:, 0].reshape(5, 8).min(axis=1), rtol=1e-5)
    assert results.pathways["P"][0] == float(
        literal.classic(genes, literal.paper_cuts(5, 10))[0][0]
    )


@pytest.mark.parametrize("level", ["snp", "gene"])
def test_an_export_reads_back(cohort, level):
    genes, sets = Genes(genes="c.genes"), Sets(sets="c.gmt")
    study = Study(bfile="c", pheno="c.pheno", pheno_name="QT")
    first = artp(study=study, genes=genes, replicates=Replicates(perms=400), sets=sets)
    export(level)
    matrix = {"permuted": f"pathway.matrix.{level}.tsv", "rows": level}
    if level == "snp":
        again = artp(study=Study(**matrix, bfile="c"), genes=genes, sets=sets, run=Run(out="b"))
    else:
        again = artp(study=Study(**matrix), sets=sets, run=Run(out="b"))
        assert set(read_table("b.genes.tsv")["CHR"]) == {"NA"}
    for ours, theirs in ((first.genes, again.genes), (first.pathways, again.pathways)):
        assert dict(ours[[ours.columns[0], "P"]].to_numpy()) == dict(
            theirs[[ours.columns[0], "P"]].to_numpy()
        )
    assert enrich(sets=sets, run=Run(out="b"))["PATHWAY"][0] == "PLANTED"


@needs_plink
@pytest.mark.parametrize(
    ("test", "suffix"),
    [
        ("--assoc mperm=200", "assoc"),
        ("--assoc mperm=200 --pheno c.pheno --pheno-name QT", "qassoc"),
        ("--linear mperm=200 --pheno c.pheno --pheno-name QT --covar c.covar", "assoc.linear"),
        ("--logistic mperm=200 --covar c.covar", "assoc.logistic"),
    ],
)
def test_plinks_permutations_give_plinks_empirical_p(test, suffix):
    write_cohort("c", 200, 90, 22, 1, planted=0.2)
    theirs = plink(f"--bfile c {test} --mperm-save-all --seed 1", f"{suffix}.mperm")
    bim = pd.read_csv("c.bim", sep="\t", header=None)
    genes = Genes(genes=write_rows("genes", bim[[0, 3, 3, 1]].to_numpy()), window=0)
    study = Study(observed=f"plink.{suffix}", permuted="plink.mperm.dump.all")
    ours = artp(study=study, genes=genes).genes.set_index("GENE")["P"][theirs["SNP"]]
    # PLINK counts a tie as a half, and we count it whole.
    dump = np.loadtxt("plink.mperm.dump.all")[:, 1:]
    np.testing.assert_allclose(ours, (dump >= dump[0]).mean(axis=0))
    assert np.corrcoef(ours, theirs["EMP1"])[0, 1] > 0.99

    report = pd.read_csv(f"plink.{suffix}", sep=r"\s+")
    report.sort_values("P").to_csv("sorted", sep="\t", index=False)
    with pytest.raises(PathwayError, match="do not follow row 0"):
        assoc(Study(observed="sorted", permuted="plink.mperm.dump.all"), run=Run(out="b"))


def test_missing_values(p):
    p[0, 0], p[1, 1:99], p[2, 5] = np.nan, np.nan, np.nan
    assert len(assoc(Study(**in_artps_layout(p)))) == 38
    assert list(read_table("pathway.assoc.dropped.tsv")["REASON"]) == [
        "no observed value",
        "missing in many replicates",
    ]
    artp(genes=Genes(mapping="map"))
    export("snp", ids="rs3")
    assert read_table("pathway.matrix.snp.tsv")["R5"][0] == 1


def cut_off(p):
    files = in_artps_layout(p)
    Path("permuted").write_text(Path("permuted").read_text()[:-99])
    return files


def of_two_kinds(p):
    files = in_gengens_layout(p, 1)
    write_rows("observed", zip(IDS, p[:, 0], strict=True))
    return files


@needs_plink
@pytest.mark.parametrize("model", ["dom", "gen", ""])
def test_the_model_that_plink_permuted_is_found(model):
    write_cohort("c", 600, 90, 22, 1)
    report = plink(f"--bfile c --model {model} mperm=20 --mperm-save-all --cell 0", "model")
    tests = {"dom": ["DOM"], "gen": ["GENO"]}.get(model, ["ALLELIC", "DOM", "REC"])
    best = report[report["TEST"].isin(tests)].groupby("SNP")["P"].min()
    ours = assoc(Study(observed="plink.model", permuted="plink.mperm.dump.all"))
    np.testing.assert_allclose(ours["P"], best[ours["SNP"]])


def few_of_two_kinds(p):
    files = in_gengens_layout(p, 1)
    write_rows("observed", [("SNP", "P"), *zip(IDS[:9], p[:9, 0], strict=True)])
    return files


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (cut_off, r"permuted, line 301: 3\d values where 40 were expected"),
        (few_of_two_kinds, "observed holds p-values"),
        (of_two_kinds, "observed holds p-values and permuted holds chi-squares on 1 df"),
        (lambda p: {"permuted": in_artps_layout(p)["permuted"]}, "Give them with --observed"),
        (
            lambda p: in_artps_layout(np.where(p == p[5, 9], 1.5, p)),
            "line 10.*'1.5' is not a p-value",
        ),
        (lambda p: as_plain_table(p) | {"rows": "gene"}, "is negative"),
    ],
)
def test_unusable_matrices_are_refused(p, files, message):
    with pytest.raises(PathwayError, match=message):
        assoc(Study(**files(p)))
    assert not list(Path().glob("pathway*"))


@shares_folder
@given(st.data(), st.sampled_from(list(LAYOUTS)))
def test_a_damaged_matrix_reads_or_is_refused(data, layout):
    files = LAYOUTS[layout](np.random.default_rng(1).integers(1, 10, (40, 3)) / 10)
    path = Path(data.draw(st.sampled_from(list(files.values()))))
    path.write_bytes(data.draw(damaged(path.read_text())))
    with suppress(PathwayError):
        assert assoc(Study(**files), run=Run(force=True))["P"].between(0, 1).all()

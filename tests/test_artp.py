"""ARTP against a literal reading of the paper, from single matrices to whole runs."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathwaycli import Genes, PathwayTest, Replicates, Run, Sets, Study, artp, export
from pathwaycli.methods.artp import BLOCK, Arena, Artp, count_blocks
from pathwaycli.methods.groups import Groups
from pathwaycli.methods.pvalues import Scale
from pathwaycli.store import Store
from tests import literal
from tests.cohort import SPACING, draw_dosages, write_fileset, write_rows, write_values
from tests.conftest import read_table


def run_artp(p, cuts, tail):
    rows, columns = p.shape
    test = Artp(
        Groups.of([np.arange(rows)]),
        Groups.of([np.array(cuts)]),
        Scale.of_shares(columns),
        columns,
        tail,
        Arena(),
    )
    padded = np.pad(p.astype(np.float32), ((0, 0), (0, BLOCK)), constant_values=1)
    for block in range(count_blocks(columns)):
        test.add_block(block, padded[:, block * BLOCK : (block + 1) * BLOCK].copy())
    return test.finish(range(1))


def test_hand_worked_case():
    # Smallest p: 1 2 2 3 5 4 (sixths), with ranks 1 3 3 4 6 5.
    # Products: 6 6 4 12 30 16, with ranks 3 3 1 4 6 5. MinP: 1 3 1 4 6 5.
    test = run_artp(np.array([[1, 2, 2, 4, 5, 4], [6, 3, 2, 3, 6, 4]]) / 6, [1, 2], tail=False)
    assert list(np.rint(6 * test.p[0])) == [2, 3, 2, 4, 6, 5]
    assert test.observed[0]["cut"] == 1


@given(st.integers(0, 2**32), st.integers(1, 45), st.integers(2, 300), st.integers(2, 300))
def test_classic_equals_the_literal_algorithm_with_ties(seed, rows, columns, levels):
    counts = np.random.default_rng(seed).integers(1, min(levels, columns) + 1, (rows, columns))
    cuts = literal.paper_cuts(rows, 10)
    expected, winner = literal.classic(
        [[Fraction(c, columns) for c in row] for row in counts.tolist()], cuts
    )
    test = run_artp(counts / columns, cuts, tail=False)
    assert list(np.rint(test.p[0] * columns)) == [p * columns for p in expected]
    assert test.observed[0]["cut"] == winner


@given(st.integers(0, 2**32), st.integers(1, 30), st.integers(11, 600), st.booleans())
def test_default_equals_its_description(seed, rows, columns, tied):
    rng = np.random.default_rng(seed)
    p = rng.integers(1, columns + 1, (rows, columns)) / columns
    if not tied:
        p = (p * rng.random(p.shape)).astype(np.float32).astype(float)
        p[0, 0] = 2.0**-50
    cuts = literal.paper_cuts(rows, 5)
    test, (counted, tail) = run_artp(p, cuts, tail=True), literal.with_tails(p, cuts)
    np.testing.assert_allclose(test.p[0], counted, rtol=1e-6)
    np.testing.assert_allclose(test.p_tail[0], tail, rtol=1e-5)
    assert test.observed[0]["strength"] == pytest.approx(-np.log(tail[0]), abs=1e-5)


@given(st.integers(0, 2**32), st.booleans())
def test_every_column_is_treated_alike(seed, tail):
    """This symmetry is what makes the test exact."""
    rng = np.random.default_rng(seed)
    p, order = rng.integers(1, 41, (6, 300)) / 300, rng.permutation(300)
    before, after = run_artp(p, [1, 3, 6], tail), run_artp(p[:, order], [1, 3, 6], tail)
    assert np.array_equal(before.p[0, order], after.p[0])
    np.testing.assert_allclose(before.p_tail[0, order], after.p_tail[0], rtol=1e-6)


GENE_SIZES = [1, 2, 3, 4, 8, 8, 19, 21, 39, 45, 70, 5]
SETS = {"ALL": range(12), "FEW": [0, 1, 2], "ONE": [3]}


@pytest.fixture
def twelve_genes():
    """Forty people, so that ties are everywhere."""
    rng = np.random.default_rng(5)
    dosages = draw_dosages(rng, 40, sum(GENE_SIZES), linkage=0.9, rarest=0.3)
    write_fileset("d", dosages, status=[1, 2] * 20)
    ends = np.cumsum(GENE_SIZES)
    snps = {
        f"G{g}": [f"rs{i + 1}" for i in range(e - n, e)]
        for g, (n, e) in enumerate(zip(GENE_SIZES, ends, strict=True))
    }
    snps["G11"].append("rs1")  # Shared with G0.
    rows = [
        (s, f"G{g}", name) for name, genes in SETS.items() for g in genes for s in snps[f"G{g}"]
    ]
    write_rows("d.map", [("SNP", "GENE", "PATHWAY"), *rows])
    return snps


def exported(level):
    export(level)
    return read_table(f"pathway.matrix.{level}.tsv").set_index("ID")


@pytest.mark.parametrize(
    ("snp_cuts", "gene_cuts", "level"),
    [
        pytest.param(None, None, "gene", id="ARTP-ARTP"),
        pytest.param(None, range(1, 13), "gene", id="ARTP-ARTP of Pathway-12"),
        pytest.param([1], None, "gene", id="RTP-ARTP"),
        pytest.param(None, [5], "gene", id="ARTP-RTP(5)"),
        pytest.param(None, None, "snp", id="SNP ARTP"),
        pytest.param(None, range(5, 61, 5), "snp", id="ARTP-II"),
        pytest.param(None, [10], "snp", id="RTP(10)"),
    ],
)
def test_every_method_of_table_1(twelve_genes, snp_cuts, gene_cuts, level):
    def literal_test(p, given_cuts, steps):
        cuts = sorted({min(cut, len(p)) for cut in given_cuts or literal.paper_cuts(len(p), steps)})
        return literal.classic(p, cuts)

    results = artp(
        study=Study(bfile="d"),
        genes=Genes(mapping="d.map"),
        replicates=Replicates(perms=299, classic=True, snp_cuts=snp_cuts),
        test=PathwayTest(gene_cuts=gene_cuts, level=level),
    )
    snp_p, gene_matrix = exported("snp"), exported("gene")
    assert snp_p.loc["rs1"].nunique() < 30
    gene_p = {}
    for row in results.genes.itertuples():
        gene_p[row.GENE], cut = literal_test(
            snp_p.loc[twelve_genes[row.GENE]].to_numpy(), snp_cuts, 5
        )
        assert list(gene_matrix.loc[row.GENE]) == list(map(float, gene_p[row.GENE]))
        assert (row.P, row.K) == (float(gene_p[row.GENE][0]), cut)
        assert row.BEST_P == pytest.approx(snp_p["OBS"][twelve_genes[row.GENE]].min(), rel=1e-5)

    assert set(results.pathways["PATHWAY"]) == set(SETS)
    for row, stored in zip(
        results.pathways.itertuples(), np.load("pathway.pathways.npy"), strict=True
    ):
        genes = [f"G{gene}" for gene in SETS[row.PATHWAY]]
        snps = sorted({snp for gene in genes for snp in twelve_genes[gene]})
        rows = [gene_p[gene] for gene in genes] if level == "gene" else snp_p.loc[snps].to_numpy()
        expected, cut = literal_test(rows, gene_cuts, 10)
        assert (row.P, row.K, row.N_SNPS) == (float(expected[0]), cut, len(snps))
        assert np.array_equal(stored, np.array(expected, np.float32))
        top = row.TOP_GENES.split(",")
        if level == "gene":
            assert [gene_p[gene][0] for gene in top] == sorted(p[0] for p in rows)[:cut]
        else:
            last = np.sort(rows[:, 0])[cut - 1]
            assert set(top) == {g for g in genes if snp_p["OBS"][twelve_genes[g]].min() <= last}


def test_default_run_equals_its_description(cohort):
    study = Study(bfile="c", pheno="c.pheno", pheno_name="QT", covar="c.covar")
    results = artp(
        study=study,
        genes=Genes(genes="c.genes", window=0),
        replicates=Replicates(perms=399),
        sets=Sets(sets="c.gmt"),
    )
    snp_p, gene_p, table = exported("snp"), exported("gene"), read_table("pathway.assoc.tsv")
    largest = np.vstack(
        [shard.read("chi2", range(len(shard.genes))) for shard in Store("pathway.store").shards()]
    )
    for row in results.genes.itertuples():
        inside = (table["CHR"] == row.CHR) & table["BP"].between(row.START, row.END)
        p = snp_p.loc[table["SNP"][inside]].to_numpy()
        counted, tail = literal.with_tails(p, sorted({1, *literal.paper_cuts(len(p), 5)}))
        assert (row.P, row.P_TAIL, row.N_SNPS) == pytest.approx((counted[0], tail[0], len(p)))
        np.testing.assert_allclose(gene_p.loc[row.GENE], tail, rtol=1e-6)
        by_chi2 = np.argsort(-largest[gene_p.index.get_loc(row.GENE)])
        assert (np.diff(p.min(axis=0)[by_chi2]) >= -1e-7).all()
    sets = {line.split()[0]: line.split()[2:] for line in Path("c.gmt").read_text().splitlines()}
    for row in results.pathways.itertuples():
        p = gene_p.loc[sets[row.PATHWAY]].to_numpy()
        counted, tail = literal.with_tails(p, literal.paper_cuts(len(p), 10))
        assert (row.P, row.P_TAIL) == pytest.approx((counted[0], tail[0]))
    for frame in (results.genes, results.pathways):
        assert frame.equals(frame.sort_values(["P", "P_TAIL"], kind="stable"))


def test_one_overwhelming_gene_among_100_takes_its_pathway_to_the_floor():
    rng = np.random.default_rng(6)
    dosages = draw_dosages(rng, 600, 1000, rarest=0.2)
    write_fileset("d", dosages)
    write_values("d.pheno", QT=0.7 * dosages[505] + rng.normal(size=600))
    write_rows(
        "d.genes",
        [(1, (10 * g + 1) * SPACING, (10 * g + 1) * SPACING + 9 * SPACING, g) for g in range(100)],
    )
    write_rows("d.gmt", [("ALL", "", *range(100))])

    def run(classic):
        return artp(
            study=Study(
                bfile="d", pheno="d.pheno", exclude_range=["1:2480000-2500000", "1:2555000-2600000"]
            ),
            genes=Genes(genes="d.genes", window=0),
            replicates=Replicates(classic=classic),
            sets=Sets(sets="d.gmt"),
            run=Run(force=True),
        )

    default = run(classic=False)
    assert default.genes["BEST_P"][0] < 1e-20
    row = default.pathways.iloc[0]
    assert (row.P, row.AT_FLOOR, row.TOP_GENES.split(",")[0]) == (1 / 10_001, 1, "50")
    assert run(classic=True).pathways["AT_FLOOR"][0] == 0

"""Enrichment scores against a literal reading, and each null against what defines it."""

import itertools
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pathwaycli import (
    EnrichmentTest,
    Genes,
    PathwayError,
    Replicates,
    Run,
    Sets,
    Study,
    assoc,
    enrich,
    permute,
)
from pathwaycli.methods import nulls
from pathwaycli.methods.enrichment import Enrichment, locus_shares, significance
from pathwaycli.methods.groups import Groups
from pathwaycli.store import Store
from tests.cohort import write_rows
from tests.conftest import pathway, read_table, snapshot

seeds = st.integers(0, 2**32)


def literal_es(scores, members, weight=1, shares=1):
    """ES and the leading genes, from the running sum after each distinct score."""
    weights, inside = np.zeros(len(scores)), np.isin(np.arange(len(scores)), members)
    weights[members] = scores[members].astype(float) ** weight * shares
    best, leading = 0, set()
    for level in np.unique(scores)[::-1]:
        met = scores >= level
        height = weights[met].sum() / (weights.sum() or 1) - (met & ~inside).sum() / (~inside).sum()
        if height > best + 1e-12:
            best, leading = height, set(np.flatnonzero(met & inside))
    return best, leading


def literal_ranked(evidence, tie_break, strata=0):
    scores, strata = np.empty(len(evidence)), np.zeros(len(evidence)) + strata
    for gene, stratum in enumerate(strata):
        peers = strata == stratum
        ahead = (evidence > evidence[gene]) | (evidence == evidence[gene]) & (
            tie_break >= tie_break[gene]
        )
        scores[gene] = -np.log((ahead & peers).sum() / (peers.sum() + 1))
    return scores.astype(np.float32)


def test_hand_worked_case():
    scores = np.array([[10, 8, 6, 6, 3, 1]], np.float32)
    sets = Groups.of([np.array([0, 2]), np.array([1, 3]), np.array([5])])
    test = Enrichment(sets, 6, 1, None)
    # First set: 10/16 after gene 0; 1 - 2/4 after the tied genes 2 and 3.
    # Second: 8/14 - 1/4, then 1 - 2/4. The last gene alone never gets above 0.
    assert list(test.scores(scores)[0]) == [10 / 16, 1 / 2, 0]
    assert list(map(list, test.leading_genes(scores[0]))) == [[0], [1, 3], []]


@given(
    seeds,
    st.integers(2, 200),
    st.sampled_from([0, 0.5, 1, 2]),
    st.sampled_from([0, 6]),
    st.booleans(),
)
def test_scores_equal_the_literal_walk(seed, genes, weight, decimals, shared):
    rng = np.random.default_rng(seed)
    scores = rng.chisquare(2, (3, genes)).round(decimals).astype(np.float32)
    sets = Groups.of([rng.choice(genes, rng.integers(1, genes), replace=False) for _ in range(4)])
    shares = 1 / rng.integers(1, 4, len(sets.members)) if shared else np.ones(len(sets.members))
    test = Enrichment(sets, genes, weight, shares if shared else None)
    parts = list(zip(sets, np.split(shares, sets.starts[1:-1]), strict=True))
    expected = [
        [literal_es(row, members, weight, part) for members, part in parts] for row in scores
    ]
    np.testing.assert_allclose(
        test.scores(scores), [[es for es, _ in row] for row in expected], atol=1e-7
    )
    assert list(map(set, test.leading_genes(scores[0]))) == [leading for _, leading in expected[0]]


def test_genes_of_a_locus_share_one_weight():
    starts = np.array([0, 10, 1_000_020, 1_000_021, 9_000_000])
    sets = Groups.of([np.array([0, 1, 4]), np.array([1, 2]), np.array([1, 3])])
    assert list(locus_shares(sets, starts, starts + 10)) == [0.5, 0.5, 1, 0.5, 0.5, 1, 1]


@given(seeds, st.integers(1, 500), st.integers(1, 20))
def test_ranks_within_strata(seed, genes, count):
    rng = np.random.default_rng(seed)
    p = (rng.integers(1, 50, (1, genes)) / 50 * rng.choice([1, 1e-30], genes)).astype(np.float32)
    chi2, strata = (
        rng.integers(0, 9, (1, genes)).astype(np.float32),
        rng.integers(count, size=genes),
    )
    found = nulls.rank_within(strata, lambda span: -p, lambda span: chi2)(range(1))
    np.testing.assert_allclose(found[0], literal_ranked(-p[0], chi2[0], strata), rtol=1e-6)


@pytest.mark.parametrize(
    ("genes", "by_size", "by_linkage"),
    [(5, 1, 1), (399, 3, 1), (450, 2, 2), (1000, 3, 3), (18_000, 10, 4)],
)
def test_strata_are_equal_and_nested(genes, by_size, by_linkage):
    rng = np.random.default_rng(0)
    sizes, linked = rng.permutation(genes), rng.random(genes)
    strata = nulls.choose_strata(sizes, linked)
    assert len(np.bincount(strata)) == by_size * by_linkage
    assert np.ptp(np.bincount(strata)) <= 1
    assert (np.diff(strata[np.argsort(sizes)] // by_linkage) >= 0).all()
    for band in range(by_size):
        inside = strata // by_linkage == band
        assert (np.diff(strata[inside][np.argsort(linked[inside])]) >= 0).all()


def test_linkage_sums_covariances_with_neighbours():
    rng = np.random.default_rng(0)
    scores, starts = rng.normal(size=(30, 50)), rng.integers(10**7, size=50)
    ends = starts + 2 * rng.integers(10**5, size=50)
    middles = (starts + ends) // 2
    near = (
        (middles >= starts[:, None] - 10**6)
        & (middles <= ends[:, None] + 10**6)
        & ~np.eye(50, dtype=bool)
    )
    np.testing.assert_allclose(
        nulls.linkage(scores, starts, ends), (np.cov(scores.T, bias=True) * near).sum(axis=1)
    )


def test_genes_that_catch_their_neighbours_signal_are_not_favoured():
    """Half of the genes come in tightly linked fives, and any gene may be causal."""
    rng = np.random.default_rng(0)
    locus = np.r_[np.arange(1000) // 5, 200 + np.arange(1000)]
    z = rng.normal(size=(300, 1200))
    z[0] += np.bincount(locus, rng.normal(size=2000))
    chi2 = ((z[:, locus] + rng.normal(0, 0.2, (300, 2000))) ** 2).astype(np.float32)
    genes = nulls.Layout(Groups.of_sizes([1] * 2000, np.arange(2000)), locus * 10**7, locus * 10**7)
    shuffled = rng.permutation(2000)  # So that the order of equal sizes tells nothing.
    genes, chi2 = (
        genes._replace(starts=genes.starts[shuffled], ends=genes.ends[shuffled]),
        chi2[:, shuffled],
    )
    scores = nulls.ranked(lambda span: np.ascontiguousarray(chi2[span]), None, genes, 300)(
        range(1)
    )[0]
    assert chi2[0, shuffled < 1000].mean() > 2 * chi2[0, shuffled >= 1000].mean()
    assert scores[shuffled < 1000].mean() == pytest.approx(scores[shuffled >= 1000].mean(), abs=0.1)


GENES = Groups.of([np.array(snps) for snps in ([0], [1, 2], [2, 3, 4], [6])])  # SNP 5 is in none.
CHI2 = np.array([3.0, 0, 5, 1, 4, 99, 2])
IN_GENES = [0, 1, 2, 3, 4, 6]


def maxima(values):
    placed = dict(zip(IN_GENES, values, strict=True))
    return np.array([max(placed[snp] for snp in gene) for gene in GENES], np.float32)


@pytest.mark.parametrize(
    ("name", "outcomes"),
    [
        ("gene", itertools.permutations(maxima(CHI2[IN_GENES]))),
        ("snp", map(maxima, itertools.permutations(CHI2[IN_GENES]))),
        (
            "rotate",
            [literal_ranked(*[maxima(np.roll(CHI2[IN_GENES], by))] * 2) for by in range(6)],
        ),
    ],
)
def test_replicates_have_the_distribution_of_all_arrangements(name, outcomes):
    possible = [tuple(np.round(outcome, 4)) for outcome in outcomes]
    null = nulls.shuffled(name, CHI2, nulls.Layout(GENES, *[np.arange(4)] * 2), 50_001, (1,))
    observed, *drawn = map(tuple, np.vstack([null(span) for span in nulls.spans(50_001)]).round(4))
    assert observed == possible[0]
    exact, seen = Counter(possible), Counter(drawn)
    assert seen.keys() == exact.keys()
    expected = [count * len(drawn) / len(possible) for count in exact.values()]
    assert stats.chisquare([seen[outcome] for outcome in exact], expected).pvalue > 0.001


@given(seeds, st.integers(2, 60), st.integers(1, 12))
def test_significance_equals_its_definition(seed, replicates, sets):
    scores = (
        np.random.default_rng(seed).random((replicates + 1, sets + 1)).round(1).astype(np.float32)
    )
    scores[0, 0], scores[1:3, :-1], scores[1:, -1] = 9, [[0], [1]], 0.3
    found = significance(scores[0], lambda: np.array_split(scores[1:], 2))
    assert list(found.reached) == list((scores >= scores[0]).sum(axis=0))
    assert np.isnan([found.nes[-1], found.q[-1]]).all()
    varying = scores[:, :-1].astype(float)
    nes = (varying - varying[1:].mean(axis=0)) / varying[1:].std(axis=0, ddof=1)
    np.testing.assert_allclose(found.nes[:-1], nes[0], atol=1e-9)

    nes = stats.zscore(varying, axis=0)

    def q(slack):  # Equal NES of different sets may round either way.
        rates = [
            ((nes[1:] >= x - slack).sum() + 1)
            / (nes[1:].size + 1)
            / (nes[0] >= x + slack).mean().clip(min=1 / sets)
            for x in nes[0]
        ]
        return np.array(
            [
                np.array(rates)[nes[0] <= x - slack].min(initial=rate)
                for x, rate in zip(nes[0], rates, strict=True)
            ]
        )

    assert (q(-1e-9) - 1e-9 <= found.q[:-1]).all()
    assert (found.q[:-1] <= np.minimum(1, q(1e-9)) + 1e-9).all()
    assert (found.q[:-1] > 0).all()


def test_q_holds_its_rate_with_few_replicates():
    traits = np.random.default_rng(0).normal(size=(400, 21, 300))
    found = [significance(t[0], lambda t=t: [t[1:]]).q.min() < 0.05 for t in traits]
    assert sum(found) <= stats.binom.ppf(0.999, 400, 0.05)


STUDY = Study(bfile="c", pheno="c.pheno", pheno_name="QT", covar="c.covar", gc_lambda=1.2)
JOB = {
    "study": STUDY,
    "genes": Genes(genes="c.genes", window=0),
    "replicates": Replicates(perms=600),
    "sets": Sets(sets="c.gmt"),
}


@pytest.mark.parametrize("null", EnrichmentTest.NULLS)
def test_whole_run(cohort, null):
    table = enrich(
        **JOB | {"study": replace(STUDY, gc_lambda=None)}, test=EnrichmentTest(null=null)
    )
    scores, snps = np.load("pathway.enrich.npy"), read_table("pathway.assoc.tsv")
    rows = [line.split() for line in Path("c.genes").read_text().splitlines()]
    inside = [(snps["CHR"] == int(c)) & snps["BP"].between(int(a), int(b)) for c, a, b, _ in rows]
    chi2 = stats.chi2.isf([snps["P"][at].min() for at in inside], 1)
    evidence, shards = chi2, Store("pathway.store").shards()
    assert bool(shards) == (null in ("ranked", "sample"))
    if shards:  # Column 0 of the store has the replicates' rounding.
        stored = np.vstack([shard.read("chi2", range(len(shard.genes))) for shard in shards])[:, 0]
        np.testing.assert_allclose(stored**0.5, chi2**0.5, atol=0.02)
        chi2 = stored
        evidence = -np.vstack([shard.read("p", range(len(shard.genes))) for shard in shards])[:, 0]
    x = literal_ranked(evidence, chi2) if null in nulls.RANKED else chi2
    sets = {line.split()[0]: line.split()[2:] for line in Path("c.gmt").read_text().splitlines()}
    assert scores.shape == (12, 601)
    for row, stored in zip(table.itertuples(), scores, strict=True):
        members = [int(gene[4:]) - 1 for gene in sets[row.PATHWAY]]
        on = np.array([rows[gene][0] for gene in members])  # Each chromosome is under 1 Mb.
        shares = 1 / (on == on[:, None]).sum(axis=1) if null in nulls.RANKED else 1
        es, leading = literal_es(x, members, shares=shares)
        assert row.ES == stored[0] == pytest.approx(es, abs=1e-5)
        assert set(row.LEADING_GENES.split(",")) == {f"GENE{gene + 1}" for gene in leading}
        assert row.P == (stored >= stored[0]).mean()
        assert row.NES == pytest.approx(
            (stored[0] - stored[1:].mean()) / stored[1:].std(ddof=1), abs=1e-4
        )
    assert table["PATHWAY"][0] == "PLANTED"
    assert table["P"].is_monotonic_increasing


@pytest.mark.parametrize("null", EnrichmentTest.NULLS)
def test_stages_threads_and_memory_change_no_byte(cohort, monkeypatch, null):
    test, staged = EnrichmentTest(null=null), Run(out="b/run", threads=3, memory=435)
    enrich(**JOB, test=test, run=Run(out="a/run", threads=1))
    assoc(STUDY, run=staged)
    if null in ("ranked", "sample"):
        permute(genes=JOB["genes"], replicates=JOB["replicates"], run=staged)
        later = {"sets": JOB["sets"]}
    else:
        later = JOB | {"study": None}
    Path("c.bed").unlink()
    enrich(**later, test=test, run=staged)
    assert snapshot("a") == snapshot("b")


def test_own_shuffles_leave_stored_replicates_alone(cohort):
    enrich(**JOB)
    before = snapshot("pathway.store")
    table = enrich(
        sets=JOB["sets"], replicates=Replicates(perms=77), test=EnrichmentTest(null="snp")
    )
    assert set(table["N_PERM"]) == {77}
    assert snapshot("pathway.store") == before


def test_genomic_control_lowers_only_the_observed_scores(cohort):
    def es(factor):
        job = JOB | {"study": replace(STUDY, pheno_name="CC", covar=None, gc_lambda=factor)}
        return enrich(**job, test=EnrichmentTest(null="gene"), run=Run(force=True))["ES"]

    np.testing.assert_allclose(es(2), es(None), atol=1e-5)


def test_sets_that_cannot_be_tested_are_listed_and_the_others_run(cohort):
    genes = [f"GENE{number}" for number in range(1, 89)]
    write_rows("more.gmt", [("all", "", *genes), ("tiny", "", "GENE1"), ("absent", "", "X")])
    table = enrich(**JOB | {"sets": Sets(sets=["c.gmt", "more.gmt"])})
    assert len(table) == 12
    reasons = read_table("pathway.enrich.dropped.tsv").set_index("ID")["REASON"].to_dict()
    assert reasons == {
        "all": "no gene outside it",
        "tiny": "fewer genes than --min-genes 10",
        "absent": "no gene with SNPs",
    }


def test_a_set_with_one_score_in_all_replicates_is_na(cohort):
    # The other genes include A's one SNP, so A can never be ahead of them.
    pairs = [("rs1", "A"), ("rs1", "B"), ("rs100", "B"), ("rs1", "C"), ("rs200", "C")]
    job = JOB | {"genes": Genes(mapping=write_rows("map", [("SNP", "GENE"), *pairs]))}
    sets = Sets(sets=write_rows("gmt", [("flat", "", "A"), ("fine", "", "B")]), min_genes=1)
    test = EnrichmentTest(null="snp")
    enrich(**job | {"sets": sets, "replicates": Replicates(perms=30)}, test=test)
    table = read_table("pathway.enrich.tsv")
    assert list(table["PATHWAY"]) == ["fine", "flat"]
    assert set(table.loc[1, ["NES", "P", "P_SE", "Q"]]) == {"NA"}
    assert 0 < float(table["Q"][0]) <= 1
    assert list(read_table("pathway.enrich.dropped.tsv").iloc[-1])[1:] == [
        "flat",
        "one score in all replicates",
    ]
    flat = replace(sets, sets=write_rows("gmt", [("flat", "", "A")]))
    with pytest.raises(PathwayError, match="No set's score varies"):
        enrich(**job | {"sets": flat}, test=test)
    with pytest.raises(PathwayError, match="at least 10"):
        enrich(**JOB | {"replicates": Replicates(perms=1)})


def test_guo_analysis_is_one_command_that_names_its_weakness(cohort):
    result = pathway(
        "enrich --bfile c --genes c.genes --sets c.gmt --null snp --window 500 --assign nearest "
        "--min-genes 10 --max-genes 200 --min-coverage 0.85 --gc --perms 100000 --stdout"
    )
    assert "published method of Guo 2009. It ignores linkage" in result.stderr
    header, *rows = result.stdout.splitlines()
    columns = "PATHWAY N_LISTED N_GENES NULL ES NES P P_SE Q N_PERM AT_FLOOR LEADING_GENES"
    assert (header.split(), len(rows)) == (columns.split(), 12)

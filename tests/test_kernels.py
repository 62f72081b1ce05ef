"""Each kernel against a plain NumPy twin."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas_plink import read_plink1_bin
from scipy import stats

from pathwaycli.formats.plink import BedInMemory, Filesets
from pathwaycli.kernels.counting import count_reaching, work_space
from pathwaycli.kernels.ranks import min_p
from pathwaycli.kernels.sorting import LANES, sort_columns
from pathwaycli.kernels.traits import deal, look_up, random_words, refit, shuffle
from pathwaycli.kernels.truncation import add_weighted, cut_sums, share_logs
from pathwaycli.methods.groups import Groups
from pathwaycli.methods.pvalues import Scale
from pathwaycli.study.draws import to_integers
from pathwaycli.study.genotypes import Genotypes, as_traits
from tests.cohort import MISSING, imputed, pack, write_fileset

seeds = st.integers(0, 2**32)


def chunk_of(dosages, people=None, haploid=None):
    beds = [BedInMemory(pack(dosages), dosages.shape[1])]
    people = np.arange(dosages.shape[1]) if people is None else people
    return Genotypes(beds, people, haploid).read(np.arange(len(dosages)))


def product(dosages, traits):
    return chunk_of(dosages).dosages().times(as_traits(traits))[:, : traits.shape[1]]


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_dosages_count_a1_as_pandas_plink_does():
    write_fileset("f", np.random.default_rng(0).integers(0, 4, (30, 23)))
    theirs = read_plink1_bin("f.bed", verbose=False, ref="a0").values.T
    chunk = Genotypes(Filesets(["f"]).read()[1], np.arange(23)).read(np.arange(30))
    ours = chunk.dosages().times(as_traits(np.eye(23)))[:, :23]
    means = np.nanmean(theirs, axis=1, keepdims=True)
    np.testing.assert_allclose(ours, np.where(np.isnan(theirs), means, theirs), rtol=1e-6)


@given(seeds, st.integers(1, 400), st.sampled_from([0.3, 0.99, 1]), st.booleans())
def test_chunk_of_chosen_people(seed, people, share, on_x):
    rng = np.random.default_rng(seed)
    everyone = rng.integers(0, 4, (7, people))
    chosen = np.union1d(np.flatnonzero(rng.random(people) < share), [people - 1])
    males = rng.random(len(chosen)) < 0.5 * on_x
    chunk = chunk_of(everyone, chosen, males if on_x else None)
    dosages = np.where(males & (everyone[:, chosen] == 1), MISSING, everyone[:, chosen])
    assert np.array_equal(chunk.called, (dosages != MISSING).sum(axis=1))
    assert np.array_equal(chunk.copies, [(dosages == count).sum(axis=1) for count in range(3)])
    np.testing.assert_allclose(chunk.squares(), (imputed(dosages) ** 2).sum(axis=1))
    clusters = np.unique(rng.integers(0, 5, len(chosen)), return_inverse=True)[1]
    weights = rng.random(5)[clusters]
    means = [[row[clusters == own].mean() for own in clusters] for row in imputed(dosages)]
    np.testing.assert_allclose(chunk.cluster_squares(clusters, weights), np.square(means) @ weights)
    traits = rng.normal(size=(len(chosen), 16))
    first, second = (
        part.times(as_traits(traits)) for part in (chunk.dosages(), chunk.homozygotes())
    )
    np.testing.assert_allclose(first, imputed(dosages) @ traits, atol=1e-10)
    np.testing.assert_allclose(first + 2 * second, imputed(dosages) ** 2 @ traits, atol=1e-10)


@pytest.mark.parametrize(
    ("dtype", "low", "high"), [("u1", 0, 1), ("i2", -200, 200), ("i4", -(10**7), 10**7)]
)
@pytest.mark.parametrize("group", [2, 5])
@given(seed=seeds, people=st.integers(1, 300), terms=st.integers(0, 4))
def test_scores(dtype, low, high, group, seed, people, terms):
    rng = np.random.default_rng(seed)
    dosages = rng.integers(0, 4, (9, people))
    traits = rng.integers(low, high + 1, (people, 128)).astype(dtype)
    loadings, coefficients = rng.normal(size=(9, terms)), rng.normal(size=(terms, 128))
    rows, columns, out = rng.random(9), rng.random(128), np.empty((9, 128), np.float32)
    coded = chunk_of(dosages).dosages(group)
    coded.scores(as_traits(traits), loadings, coefficients, rows, columns, out)
    twin = (imputed(dosages) @ traits - loadings @ coefficients) * rows[:, None] * columns
    np.testing.assert_allclose(out, twin, rtol=2e-7, atol=1e-9 * high)


@pytest.mark.parametrize("people", [32_700, 40_000])
def test_sums_of_case_status_cannot_overflow(people):
    assert (product(np.full((2, people), 2), np.ones((people, 1), np.uint8)) == 2 * people).all()


@pytest.mark.parametrize("people", [50, 2000, 60_000])
@pytest.mark.parametrize("shape", ["normal", "lognormal", "standard_cauchy"])
def test_rounded_residuals_are_accurate_and_cannot_overflow(people, shape):
    residuals = np.sort(getattr(np.random.default_rng(1), shape)(size=people))
    residuals -= residuals.mean()
    rounded = to_integers(residuals)
    # Sorted, with two copies in everyone of one sign, is the worst case.
    dosages = 2 * np.array([rounded > 0, rounded < 0])
    assert np.array_equal(product(dosages, rounded[:, None])[:, 0], dosages @ rounded.astype(int))
    assert (stats.zscore(rounded.astype(float)) - stats.zscore(residuals)).std() < 0.01


@pytest.mark.parametrize(
    ("kernel", "values", "arrangements"),
    [(shuffle, [0, 1, 2, 3, 4, 5], 24 * 2), (deal, [1, 0, 0, 1, 1, 0], 6 * 2)],
)
def test_every_order_inside_clusters_is_equally_likely(kernel, values, arrangements):
    values, out = np.array(values, np.uint8), np.zeros((6, 48_000), np.uint8)
    bits = np.random.default_rng(0).integers(2**32, size=out.shape, dtype=np.uint32)
    large, small = [0, 2, 3, 5], [1, 4]
    kernel(values, np.array(large + small, np.uint32), np.array([0, 4, 6]), bits, out)
    orders, counts = np.unique(out.T, axis=0, return_counts=True)
    assert len(orders) == arrangements
    for cluster in (large, small):
        assert (np.sort(orders[:, cluster]) == np.sort(values[cluster])).all()
    assert stats.chisquare(counts).pvalue > 0.001


def test_random_words_are_numpys():
    generators = [np.random.SFC64(seed) for seed in range(19)]
    states = np.array([one.state["state"]["state"] for one in generators]).T.copy()
    random_words(states, out := np.empty((50, 19), np.uint64))
    assert np.array_equal(out.T, [one.random_raw(50) for one in generators])


def test_look_up():
    rng = np.random.default_rng(0)
    table, bits = (
        rng.integers(-99, 99, 2**16, np.int16),
        rng.integers(2**16, size=(9, 128), dtype="u2"),
    )
    look_up(table, bits, out := np.zeros(bits.shape, np.int16))
    assert np.array_equal(out, table[bits])


@given(seeds, st.integers(20, 3000))
def test_add_weighted_sums_normal_scores_of_the_same_p(seed, df):
    rng = np.random.default_rng(seed)
    r, weights = rng.uniform(-0.5, 0.5, (3, 128)), rng.normal(size=3)
    out, rows = np.ones((5, 128), np.float32), np.array([4, 0, 2])
    table = Scale.of_correlations(df).normal_table
    add_weighted((r * np.sqrt(df + 1)).astype(np.float32), table, weights, rows, out)
    normal = np.sign(r) * stats.norm.isf(stats.t.sf(abs(r) * np.sqrt(df / (1 - r**2)), df))
    np.testing.assert_allclose(out[rows], 1 + weights[:, None] * normal, atol=1e-4)
    assert (out[[1, 3]] == 1).all()


@given(seeds, st.integers(1, 5))
def test_refit(seed, terms):
    rng = np.random.default_rng(seed)
    traits = rng.integers(-99, 99, (40, 128)).astype(np.int16)
    expected, weights, basis = rng.random(40), rng.random(40), rng.normal(size=(40, terms))
    coefficients, squares = refit(traits, expected, basis, weights)
    centred = traits - expected[:, None]
    np.testing.assert_allclose(coefficients, basis.T @ centred, atol=1e-9)
    residuals = centred - weights[:, None] * (basis @ basis.T @ centred)
    np.testing.assert_allclose(squares, (residuals**2).sum(axis=0))


@pytest.mark.parametrize("are_z", [True, False])
@given(seed=seeds, sizes=st.lists(st.integers(1, 300), min_size=1, max_size=4))
def test_cut_sums(are_z, seed, sizes):
    rng = np.random.default_rng(seed)
    if are_z:
        values = rng.normal(0, 3, (300, 128)).astype(np.float32)
        scale, neg_log = (
            Scale.normal(),
            -stats.chi2.logsf(values**2.0, 1),
        )
    else:
        values = (rng.integers(1, 201, (300, 128)) / 200 / rng.choice([1, 77], 128)).astype("f4")
        scale, neg_log = Scale.of_shares(100), -np.log(values.astype(float))
    groups = Groups.of([rng.choice(300, size, replace=False) for size in sizes])
    cuts = Groups.of([np.unique(rng.integers(1, size + 1, 4)) for size in sizes])
    sums, best = np.zeros((len(cuts.members), 256)), np.zeros((len(sizes), 256), np.float32)
    cut_sums(
        values, scale.table, are_z, groups.starts, groups.members,
        cuts.starts, cuts.members, 128, sums, best,
    )  # fmt: skip
    twin = [
        np.cumsum(-np.sort(-neg_log[g], axis=0), axis=0)[c - 1]
        for g, c in zip(groups, cuts, strict=True)
    ]
    np.testing.assert_allclose(sums[:, 128:], np.vstack(twin), rtol=1e-5, atol=3e-6)
    assert not sums[:, :128].any()
    extreme = [abs(values[g]).max(axis=0) if are_z else -values[g].min(axis=0) for g in groups]
    assert np.array_equal(best[:, 128:], extreme)


@pytest.mark.parametrize("share", [0.01, 0.3, 1])
def test_sort_columns_at_every_size(share):
    rng = np.random.default_rng(0)
    for size in [*range(1, 270), 1023, 1024, 1025, 5000]:
        rows, wanted = rng.normal(size=(size + 1, LANES)).astype("f4"), math.ceil(share * size)
        twin = -np.sort(-rows[:size], axis=0)
        sort_columns(rows.reshape(-1), size, wanted)
        assert np.array_equal(rows[:wanted], twin[:wanted])


def test_equal_products_of_shares_have_equal_sums():
    logs, counts = share_logs(10_001), np.arange(1, 101)
    np.testing.assert_allclose(logs[1:], np.log(10_001 / np.arange(1, 10_002)), atol=1e-10)
    products = counts[:, None] * counts
    assert np.array_equal(logs[counts, None] + logs[counts], logs[products] + logs[1])


def test_scores_of_zero_tie_whatever_their_rounding():
    z = np.random.default_rng(0).normal(0, 1e-15, (2, 128)).astype(np.float32)
    z[0, 64:] = 0.01
    groups, cuts = Groups.of([np.arange(2)]), Groups.of([np.arange(1, 3)])
    sums, best = np.zeros((2, 128)), np.zeros((1, 128), np.float32)
    cut_sums(
        z, Scale.normal().table, True, groups.starts, groups.members,
        cuts.starts, cuts.members, 0, sums, best,
    )  # fmt: skip
    assert len(np.unique(sums)) == 2


def test_count_reaching_stays_in_bounds_with_nan():
    rng = np.random.default_rng(0)
    values = np.where(rng.random(5000) < 0.3, rng.choice([np.nan, np.inf], 5000), rng.random(5000))
    count_reaching(values, work_space(5000), counts := np.full(5000, 2**31, np.uint32))
    assert counts.max() <= 5000


ROWS = {
    "smooth": lambda rng, size: rng.gamma(3, size=size),
    "ties": lambda rng, size: rng.gamma(3, size=size).round(rng.integers(3)),
    "near ties": lambda rng, size: rng.integers(9, size=size) + 1e-15 * rng.integers(9, size=size),
    "equal": lambda rng, size: np.zeros(size),
    "one apart": lambda rng, size: (np.arange(size) == rng.integers(2)) * rng.choice([-1.0, 1]),
    "every magnitude": lambda rng, size: 10 ** rng.uniform(-300, 300, size) * rng.choice([-1, 1]),
    "infinite observed": lambda rng, size: np.r_[np.inf, rng.poisson(0.1, size - 1)],
}


@pytest.mark.parametrize("shape", ROWS)
@given(seed=seeds, size=st.integers(1, 40) | st.sampled_from([300, 10_001, 70_000]))
def test_count_reaching(shape, seed, size):
    values = ROWS[shape](np.random.default_rng(seed), size)
    count_reaching(values, work_space(size), counts := np.empty(size, np.uint32))
    assert np.array_equal(counts, stats.rankdata(-values, "max"))


@given(
    seeds,
    st.sampled_from([2, 9, 300, 20_000]),
    st.sampled_from(["smooth", "ties", "equal", "far observed", "far replicate"]),
)
def test_min_p_ranks(seed, columns, shape):
    sums = np.random.default_rng(seed).gamma(3, size=(3, columns))
    if shape in ("ties", "equal"):
        sums = sums.round(1) * (shape == "ties")
    elif shape != "smooth":
        sums[:, 0 if shape == "far observed" else 1] = 1e7
    p, p_tail = np.empty((2, columns), np.float32)
    winner, reached, strength = min_p(sums, False, work_space(columns), p, p_tail)
    ranks = stats.rankdata(-sums, "max", axis=1)
    twin = stats.rankdata(ranks.min(axis=0), "max")
    assert np.array_equal(p, (twin / columns).astype(np.float32))
    assert np.array_equal(p, p_tail)
    assert (winner, reached) == (ranks[:, 0].argmin(), twin[0])
    assert strength == pytest.approx(-np.log(twin[0] / columns))

"""Each kernel against a plain NumPy twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas_plink import read_plink1_bin
from scipy import stats

from pathwaycli.formats.plink import read_filesets
from pathwaycli.kernels.ranks import min_p
from pathwaycli.kernels.traits import refit, shuffle
from pathwaycli.kernels.truncation import cut_sums
from pathwaycli.methods.groups import Groups
from pathwaycli.methods.pvalues import Scale, normal_neg_log_p
from pathwaycli.study.genotypes import Chunk, Genotypes, as_traits
from pathwaycli.study.permutation import to_integers
from tests.cohort import MISSING, imputed, pack, write_fileset

seeds = st.integers(0, 2**32)


def product(dosages, traits):
    chunk = Chunk(pack(dosages), np.arange(dosages.shape[1]))
    return chunk.dosages().times(as_traits(traits))[:, : traits.shape[1]]


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_dosages_count_a1_as_pandas_plink_does():
    write_fileset("f", np.random.default_rng(0).integers(0, 4, (30, 23)))
    theirs = read_plink1_bin("f.bed", verbose=False, ref="a0").values.T
    chunk = Genotypes(read_filesets(["f"])[2], np.arange(23)).read(np.arange(30))
    ours = chunk.dosages().times(as_traits(np.eye(23)))[:, :23]
    means = np.nanmean(theirs, axis=1, keepdims=True)
    np.testing.assert_allclose(ours, np.where(np.isnan(theirs), means, theirs), rtol=1e-6)


@given(seeds, st.integers(1, 400), st.sampled_from([0.3, 0.99, 1]))
def test_chunk_of_chosen_people(seed, people, share):
    rng = np.random.default_rng(seed)
    everyone = rng.integers(0, 4, (7, people))
    chosen = np.union1d(np.flatnonzero(rng.random(people) < share), [people - 1])
    chunk, dosages = Chunk(pack(everyone), chosen), everyone[:, chosen]
    assert np.array_equal(chunk.called, (dosages != MISSING).sum(axis=1))
    assert np.array_equal(chunk.alleles, (dosages % MISSING).sum(axis=1))
    assert list(chunk.constant) == [len(set(row) - {MISSING}) < 2 for row in dosages]
    traits = rng.normal(size=(len(chosen), 16))
    first, second = (
        part.times(as_traits(traits)) for part in (chunk.dosages(), chunk.homozygotes())
    )
    np.testing.assert_allclose(first, imputed(dosages) @ traits, atol=1e-10)
    np.testing.assert_allclose(first + 2 * second, imputed(dosages) ** 2 @ traits, atol=1e-10)


@pytest.mark.parametrize(
    ("dtype", "low", "high"), [("u1", 0, 1), ("i2", -200, 200), ("i4", -(10**7), 10**7)]
)
@given(seed=seeds, people=st.integers(1, 300), terms=st.integers(0, 4))
def test_scores(dtype, low, high, seed, people, terms):
    rng = np.random.default_rng(seed)
    dosages = rng.integers(0, 4, (9, people))
    traits = rng.integers(low, high + 1, (people, 128)).astype(dtype)
    loadings, coefficients = rng.normal(size=(9, terms)), rng.normal(size=(terms, 128))
    rows, columns, out = rng.random(9), rng.random(128), np.empty((9, 128), np.float32)
    coded = Chunk(pack(dosages), np.arange(people)).dosages()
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


def test_shuffle_makes_every_order_equally_often():
    out = np.zeros((4, 48_000), np.int16)
    shuffle(np.arange(4, dtype=np.int16), np.random.default_rng(0).random(out.shape), out)
    orders, counts = np.unique(out.T, axis=0, return_counts=True)
    assert len(orders) == 24
    assert (np.sort(orders) == np.arange(4)).all()
    assert stats.chisquare(counts).pvalue > 0.001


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
            Scale(normal_neg_log_p(Scale.z_grid(30)), True),
            -stats.chi2.logsf(values**2.0, 1),
        )
    else:
        values = (rng.integers(1, 201, (300, 128)) / 200 / rng.choice([1, 77], 128)).astype(
            np.float32
        )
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
    winner, reached, strength = min_p(sums, False, p, p_tail)
    ranks = stats.rankdata(-sums, "max", axis=1)
    twin = stats.rankdata(ranks.min(axis=0), "max")
    assert np.array_equal(p, (twin / columns).astype(np.float32))
    assert np.array_equal(p, p_tail)
    assert (winner, reached) == (ranks[:, 0].argmin(), twin[0])
    assert strength == pytest.approx(-np.log(twin[0] / columns))

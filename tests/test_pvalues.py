from decimal import Decimal

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pathwaycli.methods import pvalues
from pathwaycli.methods.artp import choose_cuts
from pathwaycli.methods.groups import Groups


@pytest.mark.parametrize("df", [1, 30, 356, 5000])
@pytest.mark.parametrize("r2", [0, 1e-12, 1e-3, 0.2, 0.3, 0.9, 0.999])
def test_t_tail_beyond_the_range_of_floats(df, r2):
    with mpmath.workdps(40):
        exact = -mpmath.log(mpmath.betainc(df / 2, 0.5, 0, 1 - mpmath.mpf(r2), regularized=True))
    assert pvalues.t_neg_log_p(np.array([r2]), df)[0] == pytest.approx(
        float(exact), rel=1e-8, abs=1e-12
    )


def test_tiny_probabilities_keep_their_value():
    p = pvalues.probabilities(np.log(10) * np.array([1, 400]))
    assert p[0] == pytest.approx(0.1)
    assert abs(p[1] / Decimal("1e-400") - 1) < 1e-9


@given(st.lists(st.sampled_from([1e-4, 0.01, 0.5, 1]) | st.floats(1e-6, 1), min_size=1))
def test_q_is_benjamini_hochberg(p):
    np.testing.assert_allclose(
        pvalues.benjamini_hochberg(np.array(p)), stats.false_discovery_control(p)
    )


def test_floor_is_fewer_than_ten_replicates():
    columns = pvalues.monte_carlo(np.array([1, 10, 11, 50]), 99)
    assert list(columns["AT_FLOOR"]) == [1, 1, 0, 0]
    assert list(columns["P"]) == [0.01, 0.1, 0.11, 0.5]
    assert columns["P_SE"][3] == pytest.approx(0.05025, abs=1e-5)


@pytest.mark.parametrize(
    ("size", "given_cuts", "steps", "classic", "cuts"),
    [
        (3, None, 5, True, [1, 2, 3]),
        (39, None, 5, True, [1, 2, 3, 4, 5]),
        (40, None, 5, True, [2, 4, 6, 8, 10]),
        (40, None, 5, False, [1, 2, 4, 6, 8, 10]),
        (110, None, 10, True, [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]),
        (110, [5], 10, False, [5]),
        (12, [30, 5, 20], 10, False, [5, 12]),
    ],
)
def test_cuts(size, given_cuts, steps, classic, cuts):
    assert list(choose_cuts(np.array([size]), given_cuts, steps, classic)[0]) == cuts


@given(st.lists(st.sets(st.integers(0, 30), min_size=1), min_size=1), st.integers(1, 60))
def test_batches_cover_all_groups_and_are_as_full_as_the_budget_allows(lists, budget):
    def cost(span):
        return 3 * len(span) + 2 * len(set().union(*(lists[group] for group in span)))

    groups = Groups.of([np.array(sorted(members)) for members in lists])
    batches = groups.batches(np.full(len(lists), 3), 2, budget)
    assert [group for batch in batches for group in batch] == list(range(len(lists)))
    assert all(len(batch) == 1 or cost(batch) <= budget for batch in batches)
    assert all(cost(range(batch.start, batch.stop + 1)) > budget for batch in batches[:-1])

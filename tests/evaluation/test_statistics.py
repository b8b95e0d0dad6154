import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps.evaluation import statistics


def test_statistics_against_values_worked_out_by_hand():
    assert statistics.interval(np.arange(10) < 8, np.ones(10)) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    first, second = np.array([1] * 9 + [0] + [1] * 5, bool), np.array([0] * 9 + [1] + [1] * 5, bool)
    assert statistics.mcnemar(first, second, np.arange(15))["p_value"] == pytest.approx(2 * 11 / 1024)
    assert statistics.mcnemar(first, first, np.arange(15))["p_value"] == 1


def test_winning_every_frame_of_three_tracks_is_three_wins():
    right = np.ones(900, bool)
    compared = statistics.mcnemar(right, ~right, np.arange(900) // 300)
    assert compared == {"only_this_right": 900, "only_other_right": 0, "p_value": pytest.approx(2 / 2**3)}


@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.integers(0, 6)), min_size=1, max_size=60))
def test_the_p_value_is_the_share_of_swaps_of_whole_groups_that_differ_as_much(images):
    first, second, groups = map(np.array, zip(*images, strict=True))
    leads = first.astype(int) - second
    totals = [np.array(signs)[groups] @ leads for signs in itertools.product((1, -1), repeat=7)]
    share = np.mean(np.abs(totals) >= abs(leads.sum()))
    assert statistics.mcnemar(first, second, groups)["p_value"] == pytest.approx(share)


@pytest.mark.parametrize(("groups", "alike"), [(5, 0.5), (12, 0.5), (12, 5), (40, 0.2), (12, 1000)])
def test_the_interval_covers_the_truth_however_much_a_groups_errors_go_together(groups, alike):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(300):
        counts = rng.integers(20, 200, groups)
        low, high = statistics.interval(rng.binomial(counts, rng.beta(0.8 * alike, 0.2 * alike, groups)), counts)
        covered += low <= 0.8 <= high
    assert covered / 300 > 0.88


def test_three_tracks_without_an_error_prove_little_and_scattered_errors_cost_little():
    assert statistics.interval(np.full(3, 300), np.full(3, 300)) == pytest.approx((0.4385, 1), abs=1e-4)
    assert statistics.interval(np.full(100, 9), np.full(100, 10)) == pytest.approx((0.88, 0.917), abs=1e-3)

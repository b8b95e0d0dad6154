from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps_runtime.history.coverage import shares_covered
from edgecaps_runtime.history.intervals import edges_around

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("day", "hours", "lengths"),
    [
        ((3, 29), 1, [1] * 23),
        ((10, 25), 1, [1] * 25),
        ((3, 29), 6, [5, 6, 6, 6]),
        ((10, 25), 24, [25]),
        ((3, 29), 168, [167]),
    ],
)
def test_intervals_follow_a_change_of_the_clocks(day, hours, lengths):
    first, last = (datetime(2026, *day, hour, 30, tzinfo=BERLIN).timestamp() for hour in (0, 23))
    assert (np.diff(edges_around(first, last, 3600 * hours, BERLIN)) / 3600).tolist() == lengths


@given(
    st.floats(1.7e9, 1.8e9),
    st.floats(0, 2e5),
    st.sampled_from([420, 900, 3600, 5400, 7200, 86400, 604800]),
    st.sampled_from(["Europe/Berlin", "Asia/Kathmandu", "Australia/Lord_Howe", "America/Santiago"]),
)
def test_intervals_rise_and_just_hold_the_times(first, length, seconds, zone):
    edges = edges_around(first, first + length, seconds, ZoneInfo(zone))
    assert edges[0] <= first < edges[1]
    assert edges[-2] <= first + length <= edges[-1]
    assert min(np.diff(edges)) > 0


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 12)), max_size=6))
def test_coverage_counts_no_second_twice(spans):
    is_covered = np.zeros(60)
    for began, length in spans:
        is_covered[began : began + length] = 1
    shares = shares_covered(sorted((began, began + length) for began, length in spans), range(0, 61, 10))
    np.testing.assert_allclose(shares, is_covered.reshape(6, 10).mean(axis=1), atol=1e-9)

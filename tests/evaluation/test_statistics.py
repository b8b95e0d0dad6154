import numpy as np
import pytest

from edgecaps.evaluation import statistics


def test_statistics_against_values_worked_out_by_hand():
    assert statistics.interval(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    first, second = np.array([1] * 9 + [0] + [1] * 5, bool), np.array([0] * 9 + [1] + [1] * 5, bool)
    assert statistics.mcnemar(first, second)["p_value"] == pytest.approx(2 * 11 / 1024)
    assert statistics.mcnemar(first, first)["p_value"] == 1

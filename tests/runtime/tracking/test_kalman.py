import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps_runtime.tracking.kalman import Noise, correct, predict
from edgecaps_runtime.tracking.state import TRACK

pytestmark = pytest.mark.kernel
SIDE, NOISE = 10, Noise(turning=0.0)


@given(st.lists(st.tuples(st.floats(0.01, 0.5), st.floats(-50, 50)), min_size=1, max_size=10))
def test_the_filter_agrees_with_its_matrix_form(steps):
    tracks, error = np.zeros(1, TRACK), (NOISE.measurement * SIDE) ** 2
    tracks["hits"] = 1
    correct(tracks, np.array([[0.0, 0, SIDE, SIDE]]), False, NOISE)
    state, covariance = np.zeros(2), np.diag([error, (NOISE.first_velocity * SIDE) ** 2])
    for seconds, x in steps:
        predict(tracks, seconds, NOISE)
        tracks["hits"], tracks["misses"] = 2, 0
        correct(tracks, np.array([[x, 0, x + SIDE, SIDE]]), False, NOISE)
        step = np.array([[1, seconds], [0, 1]])
        drift = (NOISE.acceleration * SIDE) ** 2 * np.array(
            [[seconds**3 / 3, seconds**2 / 2], [seconds**2 / 2, seconds]]
        )
        state, covariance = step @ state, step @ covariance @ step.T + drift
        gain = covariance[0] / (covariance[0, 0] + error)
        state, covariance = state + gain * (x - state[0]), covariance - np.outer(gain, covariance[0])
        assert (tracks["box"][0, 0], tracks["velocity"][0, 0]) == pytest.approx(state, abs=1e-6)

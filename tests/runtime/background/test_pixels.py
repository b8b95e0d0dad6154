import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps_runtime.background import exposure
from edgecaps_runtime.background.pixels import (
    ALL,
    MEDIAN,
    NOTHING,
    cover,
    difference,
    find_steps,
    learn_deviation,
    step_towards,
    subtract,
)
from edgecaps_runtime.imaging.boxes import NO_BOXES
from tests.runtime.planes import planes

pytestmark = pytest.mark.kernel


@given(planes(2, (3,)))
def test_subtract_agrees_with_opencv(pictures):
    results = np.zeros((3, *pictures[0].shape[:2]), np.uint8)
    subtract(*pictures, *results)
    expected = [difference(*pictures), *(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for picture in pictures)]
    assert np.abs(results.astype(int) - expected).max() <= 1


@given(planes(4, (3,)), st.booleans())
def test_the_median_steps_towards_the_frame(pictures, in_place):
    image, expected, learnt, steps = pictures
    learnt, most = expected if in_place else learnt, steps[..., :1].astype(int)
    wanted = (learnt + (image.astype(int) - expected).clip(-most, most)).clip(0, 255)
    step_towards(image, expected, learnt, steps[..., 0].copy())
    assert np.array_equal(learnt, wanted)


@given(planes(4))
def test_a_free_pixel_that_stays_wrong_takes_larger_steps(pictures):
    change, grey, earlier, pace = *pictures[:3], pictures[3] % 3
    stays = (change > 20) & (cv2.absdiff(grey, earlier) < change // 4)
    expected = np.choose(pace, [0, 2, np.where(stays, 5 + change // 8, 2)])
    assert np.array_equal(find_steps(pace, change, grey, earlier, 2, 5, 20.0, 0.125), expected)


@given(planes(5))
def test_the_variance_is_a_running_mean_of_the_capped_change(pictures):
    change, grey, earlier, spread, old = pictures
    pace, variance = np.uint8([NOTHING, MEDIAN, ALL])[old % 3], old.astype(np.float32) ** 2
    sample = np.minimum.reduce([change, 2.0 * np.maximum(spread, 13), 2.5 * cv2.absdiff(grey, earlier)])
    expected = 0.75 * variance + 0.25 * (sample * (pace == ALL)) ** 2
    learn_deviation(change, grey, earlier, pace, variance, spread, 0.25, 13.0, 2.0, 2.5)
    assert variance == pytest.approx(expected, abs=0.01)
    assert np.abs(spread - np.minimum(3 * np.sqrt(expected), 255)).max() <= 1


@given(st.integers(-30, 50), st.integers(-30, 50), st.booleans())
def test_a_slow_object_stops_all_learning_and_a_fast_one_only_that_of_the_variance(x, y, is_slow):
    grey, pace = np.full((30, 40), 100, np.uint8), np.zeros((30, 40), np.uint8)
    cover(pace, np.array([[x, y, x + 20, y + 15]], float), grey, grey, grey * np.uint8(is_slow), 2, 0.5)
    expected = cv2.rectangle(
        np.full_like(pace, ALL), (x - 2, y - 2), (x + 21, y + 16), NOTHING if is_slow else MEDIAN, -1
    )
    assert np.array_equal(pace, expected)


@given(planes(1, (3,)))
def test_the_samples_are_a_grid_without_the_objects(pictures):
    image, (height, width) = pictures[0], pictures[0].shape[:2]
    rows, columns = (((np.arange(exposure.GRID) + 0.5) * side / exposure.GRID).astype(int) for side in (height, width))
    assert np.array_equal(exposure.sample(image, NO_BOXES).T, image[rows][:, columns].reshape(-1, 3))
    right = image[rows][:, columns[columns >= width // 2]].reshape(-1, 3)
    assert np.array_equal(exposure.sample(image, np.array([[0.0, 0, width // 2, height]])).T, right)

import numpy as np
import pytest

from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.counting.lines import Line
from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.pipeline import Pipeline
from edgecaps_runtime.types import BoxTraits, Detections, Frame
from tests.runtime.scenes import picture


class BrightBox:
    """Finds the one bright object, and notes the frames that it was asked about."""

    traits = BoxTraits(evidence=0.8, jitters=True)
    needs_background = True

    def __init__(self):
        self.times = []

    def __call__(self, view):
        self.times.append(view.background_model.time)
        rows, columns = np.nonzero(view.image[..., 0] > 200)
        boxes = [(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)] if len(rows) else []
        return Detections(np.array(boxes, float).reshape(-1, 4), np.ones(len(boxes)))


def play(lefts, fps=30, cameras=1):
    """Returns each camera's detector, and the first camera's results. A left edge of None is an empty picture."""
    regions = Regions(lines=[Line("gate", (160, 0), (160, 240))])
    setups = [CameraSetup(BrightBox(), regions=regions, is_paced=True) for _ in range(cameras)]
    pipeline = Pipeline(setups)
    results = []
    for index, left in enumerate(lefts):
        image = picture() if left is None else picture((left, 100, left + 16, 116))
        results.append(pipeline.process([Frame(image, index / fps, index, source) for source in range(cameras)])[0])
    return [setup.detector for setup in setups], results


def test_flow_carries_a_track_between_a_few_searches_and_it_is_counted_on_time():
    lefts = range(60, 240, 2)
    (detector,), results = play(lefts)
    assert len(detector.times) <= len(lefts) / 5
    assert {found.track for result in results for found in result.objects} == {1}
    for left, result in zip(lefts[10:], results[10:], strict=True):
        assert result.objects[0].box == pytest.approx((left, 100, left + 16, 116), abs=4)  # a quarter of its side
    assert sum(not result.objects[0].predicted for result in results) == len(detector.times)
    (crossed_at,) = (left for left, result in zip(lefts, results, strict=True) if result.crossings)
    assert 154 <= crossed_at <= 160


def test_the_pace_follows_the_objects_speed():
    rates = [len(play(lefts)[0][0].times) for lefts in ([None] * 30, range(20, 110, 3), range(20, 290, 9))]
    assert rates[0] < rates[1] < rates[2]


def test_a_slow_camera_is_searched_in_every_frame():
    (detector,), _ = play([None] * 12, fps=10)
    assert len(detector.times) == 12


def test_cameras_take_turns():
    detectors, _ = play([None] * 60, cameras=3)
    later = [time for detector in detectors for time in detector.times[1:]]
    assert len(set(later)) == len(later) > 9

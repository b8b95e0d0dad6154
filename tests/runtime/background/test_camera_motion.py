import cv2
import numpy as np
import pytest

from edgecaps_runtime.background.camera_motion import CameraMotion
from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.detectors.glyphs import GlyphDetector
from edgecaps_runtime.pipeline import Pipeline
from edgecaps_runtime.types import Detections, Frame

WORLD = cv2.resize(np.random.default_rng(0).integers(0, 255, (50, 80, 3), np.uint8), (1600, 1000))
CORNER = np.array([[0.0, 0, 9, 9]])


def test_a_shift_and_a_zoom_are_measured_and_a_still_camera_is_none():
    motion, true = CameraMotion(WORLD, CORNER), np.array([[1.02, 0, -14], [0, 1.02, 6]])
    assert motion.to(WORLD) is None
    measured = motion.to(cv2.warpAffine(WORLD, true, (1600, 1000)))
    assert measured @ (800, 500, 1) == pytest.approx(true @ (800, 500, 1), abs=1)


def test_objects_that_move_in_a_plain_sky_are_no_camera_motion():
    before, after = np.full((2, 240, 320, 3), 200, np.uint8)
    before[50:150, 100:200] = after[50:150, 105:205] = WORLD[::8, ::8][:100, :100]
    assert CameraMotion(before, np.array([[100.0, 50, 200, 150]])).to(after) is None


def test_tracks_keep_their_objects_while_the_camera_jerks_by_more_than_they_are_apart():
    pipeline, owners = Pipeline([CameraSetup(GlyphDetector())]), set()
    boxes = np.array([[300 + 12 * number, 300, 308 + 12 * number, 316] for number in range(5)], float)
    for index, left in enumerate(200 + np.random.default_rng(0).integers(-8, 9, 40)):
        frame, seen = Frame(WORLD[200:440, left : left + 320], index / 15, index), boxes - (left, 200, left, 200)
        (result,) = pipeline.process([frame], [Detections.of(seen)])
        owners |= {(found.track, found.box[0] + left) for found in result.objects}
    assert len(owners) == 5

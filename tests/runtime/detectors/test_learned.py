import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from edgecaps.model.detector import detection_loss
from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.detectors.learned.cues import TrainingCues
from edgecaps_runtime.detectors.learned.detector import LearnedDetector
from edgecaps_runtime.detectors.learned.model import INPUTS, MAPS, DetectorInfo
from edgecaps_runtime.detectors.learned.peaks import decode
from edgecaps_runtime.detectors.learned.pyramid import belong, pyramid_of
from edgecaps_runtime.detectors.learned.windows import LEARNING, Windows, have_context
from edgecaps_runtime.imaging.boxes import NO_BOXES, contain
from edgecaps_runtime.inference.metadata import DETECTOR_KEY
from edgecaps_runtime.pipeline import Pipeline
from edgecaps_runtime.types import Frame, Size
from tests.runtime.scenes import picture


def test_maps_that_fit_the_loss_decode_to_its_boxes():
    boxes = torch.tensor([[[3.5, 5, 9, 21], [10, 6, 15, 20], [20, 30, 60, 47.5]]])
    maps = torch.zeros(1, 20, 12, 16, requires_grad=True)
    optimizer = torch.optim.Adam([maps])
    for step in range(300):
        optimizer.param_groups[0]["lr"] = 0.1 * (1 - step / 300)
        optimizer.zero_grad()
        detection_loss(maps, boxes, torch.zeros(1, 24, 32, dtype=bool)).backward()
        optimizer.step()
    found = decode(maps[0].detach().numpy(), 0.5).boxes
    np.testing.assert_allclose(found[found[:, 0].argsort()], boxes[0], atol=0.1)


def test_an_ignored_cell_teaches_nothing():
    maps, ignored = torch.zeros(1, 20, 4, 4, requires_grad=True), torch.zeros(1, 8, 8, dtype=bool)
    ignored[:, :4] = True
    detection_loss(maps, torch.tensor([[[-1e4, -1e4, 1 - 1e4, 1 - 1e4]]]), ignored).backward()
    assert not maps.grad[:, :, :2].any()
    assert maps.grad[:, :4, 2:].all()


@pytest.mark.parametrize("fps", [5, 60])
def test_the_background_leaves_out_what_passes_at_any_frame_rate(fps):
    cues = TrainingCues()
    for index in range(6 * fps + 1):
        left = 40 * index // fps
        _, background, earlier = cues(picture((left, 50, left + 10, 60)), index / fps)
    assert np.abs(background.astype(int) - picture()).max() < 12
    assert 3 <= left - np.flatnonzero(earlier[55, :, 0] == 230)[0] <= 8


def test_the_cues_follow_a_pan_and_are_blank_after_a_cut():
    cues = TrainingCues()
    world = np.random.default_rng(0).integers(0, 255, (60, 50, 3), np.uint8).repeat(8, axis=0).repeat(8, axis=1)
    for index in range(10):
        frame, *others = cues(world[:240, 6 * index : 6 * index + 320], index / 15)
    assert all(np.array_equal(frame, other) for other in others)
    frame, *others = cues(world[240:, :320], 0.7)
    assert all(np.array_equal(frame, other) for other in others)


def are_seen(points, windows, frame):
    return np.array([have_context(point[None], windows, frame).any() for point in points])


@given(st.integers(130, 500), st.integers(130, 400), st.integers(0, 99))
def test_windows_in_time_sweep_the_whole_frame(width, height, seed):
    windows, rng = Windows(2), np.random.default_rng(seed)
    points = np.vstack([rng.random((50, 2)) * (width, height), [(0, 0), (width, height)]])
    was_seen = np.zeros(len(points), bool)
    for _ in range(40):
        chosen = windows(np.uint8(rng.random((height, width)) < 0.0001) * 255, NO_BOXES, NO_BOXES, np.inf)
        was_seen |= are_seen(points, chosen, Size(width, height))
    assert was_seen.all()


def test_a_change_opens_no_window_if_it_is_known_or_too_wide_but_an_expected_object_does():
    change, windows = np.zeros((240, 320), np.uint8), Windows(100)
    change[20:30, 200:210] = change[100:130, 150:180] = change[200:210, 10:300] = 90
    windows(change, NO_BOXES, NO_BOXES, 80)  # The first call sweeps.
    chosen = windows(change, np.array([[40.0, 40, 50, 50]]), np.array([[150.0, 100, 180, 130]]), 80)
    is_seen = are_seen(np.array([(205, 25), (45, 45), (165, 115), (100, 205)]), chosen, Size(320, 240))
    assert is_seen.tolist() == [True, True, False, False]


@given(st.floats(2, 300), st.floats(0.2, 1), st.sampled_from([(480, 640), (1080, 1920), (577, 401)]))
def test_an_object_of_any_size_belongs_to_exactly_one_level(side, aspect, shape):
    levels, box = pyramid_of(np.zeros(shape, np.uint8)), np.array([[0, 0, side * aspect, side]])
    assert sum(belong(box / 2**level, level)[0] for level in range(len(levels))) == 1


class OnePeak:
    """A session that sees one object at a fixed place, as surely as it is told to."""

    inputs, outputs, confidence = INPUTS, (MAPS,), 0.95

    def __init__(self):
        self.metadata = {DETECTOR_KEY: DetectorInfo(0.5, pyramid=False).to_json()}

    def run(self, feeds):
        maps = np.zeros((1, 20, *(side // 4 for side in feeds["frame"].shape[1:3])), np.float32)
        maps[0, :4] = -9
        maps[0, 0, 14, 14] = np.log(self.confidence / (1 - self.confidence))
        return {MAPS: maps}


@pytest.mark.parametrize("has_stopped_there", [False, True])
def test_unsure_boxes_keep_a_track_only_where_the_ground_has_changed(has_stopped_there):
    session = OnePeak()
    pipeline = Pipeline([CameraSetup(LearnedDetector(session, "detector"))])
    for index in range(25):
        session.confidence = 0.95 if index < 5 else 0.45
        image = picture((52, 52, 62, 62)) if has_stopped_there and index else picture()
        (result,) = pipeline.process([Frame(image, index / 10, index)])
    assert len(result.objects) == has_stopped_there


def test_where_a_level_has_had_no_object_changes_are_looked_at_less_often_but_not_never():
    change = np.zeros((240, 320), np.uint8)
    change[40:50, 40:50] = change[200:210, 280:290] = 200
    windows = Windows(sweep_every=10**6)
    looks = np.zeros(2, int)
    for search in range(LEARNING + 31):
        found = windows(change, NO_BOXES, NO_BOXES, 40)
        windows.note_objects(np.array([[40.0, 40, 50, 50]]))
        if search > LEARNING:
            looks += contain(found, np.array([[45, 45], [285, 205]])).any(axis=1)
    assert looks.tolist() == [30, 10]

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps_runtime.arrays import Shape
from edgecaps_runtime.cropping import clip, crop, reframe, trim
from edgecaps_runtime.metadata import Framing
from edgecaps_runtime.tracking import FORGET_AFTER, Tracker
from edgecaps_runtime.verdicts import Verdict
from tests.runtime.scenes import GROUND

coordinates, sides = st.floats(-400, 400), st.floats(0, 400)
boxes = st.builds(lambda x, y, width, height: (x, y, x + width, y + height), coordinates, coordinates, sides, sides)
framings = st.builds(
    Framing, st.none() | st.floats(0.2, 5), st.floats(0.1, 3), st.sampled_from([None, "dark", "light"])
)


def follow(frames, gap=1):
    """For each frame, the track of each of its boxes."""
    tracker, found = Tracker(), []
    for frame in frames:
        tracker.advance(gap)
        tracker.update(frame)
        found.append([min(tracker.tracks, key=lambda t: np.abs(np.subtract(t.box, box)).sum()).id for box in frame])
    return found


def square(x, y, side=8):
    return x, y, x + side, y + side


def test_an_object_that_is_hidden_for_five_frames_keeps_its_track():
    assert follow([[] if 10 <= n < 15 else [square(3 * n, 50)] for n in range(25)])[-1] == [1]


def test_boxes_that_never_overlap_keep_their_track():
    assert follow([[square(10 * n, 50)] for n in range(25)]) == [[1]] * 25


def test_dropped_frames_do_not_break_a_track():
    assert follow([[square(30 * n, 50)] for n in range(10)], gap=3) == [[1]] * 10


def test_objects_that_cross_keep_their_tracks():
    assert follow([[square(4 * n, 50), square(102 - 4 * n, 53)] for n in range(25)])[-1] == [1, 2]


@given(
    st.lists(st.tuples(st.floats(-7, 7), st.floats(-7, 7), st.floats(-0.05, 0.05)), min_size=1, max_size=8),
    st.randoms(),
)
def test_separate_objects_on_curved_paths_have_one_track_each(motions, chance):
    def place(number, frame):
        x, y, turn = motions[number]
        offset = sum(complex(x, y) * np.exp(1j * turn * step) for step in range(frame))
        return square(700 * number + offset.real + chance.uniform(-1, 1), offset.imag)

    found = follow([[place(number, frame) for number in range(len(motions))] for frame in range(30)])
    assert found == [list(range(1, len(motions) + 1))] * 30


@given(st.lists(st.lists(boxes, max_size=6), max_size=12), st.integers(1, 3))
def test_whatever_the_boxes_each_believed_track_is_unique_and_ends_once(frames, confirm_after):
    tracker, seen, ended = Tracker(confirm_after), set(), []
    for frame in frames + [[]] * (FORGET_AFTER + 1):
        tracker.advance()
        ended += [track.id for track in tracker.update(frame)]
        ids = [track.id for track in tracker.tracks if track.id]
        assert len(set(ids)) == len(ids)
        assert sum(not track.missed for track in tracker.tracks) == len(frame)
        seen.update(ids)
    assert (sorted(ended), tracker.tracks) == (sorted(seen), [])


@pytest.mark.parametrize(("shown", "expected"), [("AABA", "A"), ("B" + "A" * 10, "A"), ("A" * 1000 + "B" * 15, "B")])
@pytest.mark.parametrize("phase", range(8))
def test_verdicts(shown, expected, phase):
    verdict = Verdict()
    for label in shown[0] * phase * (len(shown) > 100) + shown:
        if verdict.wants_reading():
            verdict.add(np.float32([0.95, 0.05] if label == "A" else [0.1, 0.8]))
    assert "AB"[verdict.best] == expected


@pytest.mark.parametrize(
    ("box", "inside"),
    [((-26, 5, 10, 15), (0, 5, 10, 15)), ((5, 5, 5, 15), None), ((5, 5, 6, 6), None), ((400, 5, 420, 15), None)],
)
def test_boxes_are_clipped_or_skipped(box, inside):
    assert clip(box, GROUND) == inside


@given(boxes, framings, st.sampled_from([Shape(3, 8, 8), Shape(1, 10, 9)]))
def test_any_box_that_survives_clipping_gives_a_crop(box, framing, shape):
    if inside := clip(box, GROUND):
        assert crop(GROUND, trim(inside, 0.8), framing, shape).shape == (shape.height, shape.width, shape.channels)


@given(boxes.filter(lambda box: min(box[2] - box[0], box[3] - box[1]) > 1), st.floats(0.2, 5), st.floats(1, 3))
def test_reframing_keeps_the_centre_and_the_whole_object(box, aspect, margin):
    x1, y1, x2, y2 = reframe(box, Framing(aspect, margin))
    assert (x1 + x2, y1 + y2, (x2 - x1) / (y2 - y1)) == pytest.approx(
        (box[0] + box[2], box[1] + box[3], aspect), abs=1e-6
    )
    assert max(x1 - box[0], y1 - box[1]) < 1e-6


def test_a_colour_crop_is_rgb():
    frame = np.full((20, 20, 3), (255, 0, 10), np.uint8)
    assert crop(frame, (2, 2, 18, 18), Framing(), Shape(3, 8, 8))[0, 0].tolist() == [10, 0, 255]

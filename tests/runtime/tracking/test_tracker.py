import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edgecaps_runtime.tracking.tracker import FORGET_AFTER, Tracker

coordinates, sides = st.floats(-400, 400), st.floats(0, 400)


boxes = st.builds(lambda x, y, width, height: (x, y, x + width, y + height), coordinates, coordinates, sides, sides)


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
def test_separate_objects_on_curved_paths_have_one_track_each(motions, rng):
    def place(number, frame):
        x, y, turn = motions[number]
        offset = sum(complex(x, y) * np.exp(1j * turn * step) for step in range(frame))
        return square(700 * number + offset.real + rng.uniform(-1, 1), offset.imag)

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

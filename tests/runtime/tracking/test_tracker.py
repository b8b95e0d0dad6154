import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps_runtime.tracking.confirmed import confirmed_rows
from edgecaps_runtime.tracking.tracker import LIFETIME, Tracker
from edgecaps_runtime.types import BoxTraits, Detections, Size

pytestmark = pytest.mark.kernel
VIEW = Size(6000, 1000)
BLOBS = BoxTraits(evidence=2, jitters=True, blobs=True)
coordinates, sides = st.floats(-60, 60), st.floats(2, 60)
boxes = st.builds(lambda x, y, width, height: (x, y, x + width, y + height), coordinates, coordinates, sides, sides)


def states(frames, fps=30, traits=BLOBS):
    """For each frame, the box of each confirmed track that was seen. A fifth value of a box is its score."""
    tracker = Tracker()
    for number, frame in enumerate(frames):
        tracker.predict(number / fps)
        rows = np.array([(*box, 1)[:5] for box in frame], float).reshape(-1, 5)
        tracks = tracker.update(Detections(rows[:, :4].copy(), rows[:, 4].copy()), traits, VIEW)
        yield {track.id: track.box for track in confirmed_rows(tracks) if not track.misses}


def follow(frames, fps=30):
    """For each frame, the track of each of its boxes."""
    return [
        [min(state, key=lambda key: np.abs(np.subtract(state[key], box)).sum()) for box in frame]
        for frame, state in zip(frames, states(frames, fps, BoxTraits()), strict=True)
    ]


def square(x, y, side=8):
    return x, y, x + side, y + side


@pytest.mark.parametrize("fps", [5, 10, 30, 60])
@pytest.mark.parametrize(("hidden", "track"), [(1.4, 1), (2.6, 2)])
def test_a_hidden_object_is_remembered_for_the_same_seconds_at_any_frame_rate(fps, hidden, track):
    times = np.arange(0, 6, 1 / fps)
    assert follow([[] if 2 < time < 2 + hidden else [square(20 * time, 50)] for time in times], fps)[-1] == [track]


@pytest.mark.parametrize("side", [8, 80])
def test_boxes_that_never_overlap_keep_their_track_at_any_size(side):
    assert follow([[square(1.8 * side * n, 50, side)] for n in range(25)]) == [[1]] * 25


def test_what_enters_where_another_has_left_is_a_new_track():
    leaving, entering = [[square(x, 50)] for x in range(40, -6, -1)], [[square(x, 50)] for x in range(-5, 9)]
    assert follow(leaving + [[]] * 5 + entering)[-1] == [2]


def test_objects_that_cross_keep_their_tracks():
    assert follow([[square(4 * n, 50), square(102 - 4 * n, 53)] for n in range(25)])[-1] == [1, 2]


def test_the_assignment_is_the_best_for_all_and_not_the_nearest_first():
    assert follow([[square(0, 0), square(10, 0)], [square(6, 0), square(16, 0)]])[-1] == [1, 2]


def test_a_weak_blob_continues_a_track_but_begins_none():
    frames = [[(*square(n, 0), 1 if n < 20 else 0.3), (*square(n, 90), 0.3)] for n in range(30)]
    assert [list(state) for state in states(frames)][1:] == [[1]] * 29


def test_a_still_track_that_is_fed_only_clutter_ends():
    assert not list(states([[(*square(0, 0), 1 if n < 5 else 0.15)] for n in range(90)]))[-1]


@pytest.mark.parametrize("fps", [10, 30])
def test_walkers_whose_blobs_merge_go_on_and_come_out_as_themselves(fps):
    def walkers(time):
        return np.array([(10 * time, 50, 10 * time + 6, 66), (60 - 10 * time, 52, 66 - 10 * time, 68)])

    def blobs(both):
        touch = both[:, 0].max() <= both[:, 2].min()
        return [(*both[:, :2].min(axis=0), *both[:, 2:].max(axis=0))] if touch else both

    times = np.arange(0, 6, 1 / fps)
    for time, state in list(zip(times, states([blobs(walkers(time)) for time in times], fps), strict=True))[2:]:
        assert np.abs([state[1], state[2]] - walkers(time)).max() < 2
        assert len(state) == 2


def test_a_walker_whom_a_rail_cuts_in_two_stays_one():
    frames = [[(n, 0, n + 6, 7), (n, 10, n + 6, 16)] if n > 20 else [(n, 0, n + 6, 16)] for n in range(40)]
    assert list(states(frames))[-1] == {1: pytest.approx((39, 0, 45, 16), abs=0.5)}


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


@given(st.lists(st.lists(boxes, max_size=6), max_size=12), st.sampled_from([BoxTraits(), BLOBS]), st.floats(0, 1))
def test_whatever_the_boxes_each_confirmed_track_is_unique_and_ends_once(frames, traits, interval):
    tracker = Tracker()
    before = set()
    ended = set()
    for number, frame in enumerate([*frames, [], []]):
        tracker.predict(number * interval + 2 * LIFETIME.memory * (number >= len(frames)))
        tracks = tracker.update(Detections.of(frame), traits, VIEW)
        ids = [track.id for track in confirmed_rows(tracks)]
        assert len(set(ids) - ended) == len(ids)
        assert np.isfinite(tracks["box"]).all()
        if not traits.blobs:
            seen = tracks["box"][tracks["misses"] == 0]
            assert len(seen) == len(frame)
            assert all(np.abs(seen - box).max(axis=1).min() < 1e-9 for box in frame)
        ended |= before - set(ids)
        before = set(ids)
    assert not len(tracker.tracks)


def test_a_large_object_does_not_jump_onto_one_that_waits_far_ahead():
    passing = [[square(100 * n, 300, 120)] for n in range(6)]
    assert follow([*passing, [square(870, 300, 120)]], fps=5) == [[1]] * 6 + [[2]]


@pytest.mark.parametrize(("speed", "count"), [(0, 0), (3, 1)])
def test_a_speck_where_large_objects_pass_is_only_confirmed_once_it_gets_away(speed, count):
    walker = [[(3 * n, 100, 3 * n + 30, 190)] for n in range(100)]
    speck = [[square(100 + speed * n, 150, 10)] for n in range(40)]
    assert len(list(states(walker + [[]] * 70 + speck))[-1]) == count

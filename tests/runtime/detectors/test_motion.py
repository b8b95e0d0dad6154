import numpy as np
import pytest

from tests.helpers import read_events
from tests.runtime.scenes import picture, play


def moving(step):
    return 20 + 2 * step, 100, 28 + 2 * step, 112


def test_a_hundred_empty_frames_and_then_one_object():
    results = play([picture()] * 100 + [picture(moving(step)) for step in range(20)])
    assert not any(result.objects for result in results[:100])
    assert [(found.track, found.box) for found in results[-1].objects] == [(1, moving(19))]


def test_an_object_that_stops_is_kept_for_a_while_and_then_becomes_background():
    results = play([picture()] * 10 + [picture(moving(0))] * 140)
    assert [len(results[frame].objects) for frame in (15, 70, 149)] == [1, 1, 0]


def test_the_ghost_of_what_was_in_the_first_frame_fades():
    results = play([picture(moving(0))] * 10 + [picture()] * 30)
    assert not any(result.objects for result in results[20:])


@pytest.mark.parametrize("gain", [0.5, 0.85, 1.3, 2.2])
def test_a_jump_of_exposure_makes_no_boxes_and_loses_no_track(gain):
    frames = [picture(moving(step), gain=gain if step > 20 else 1, level=10) for step in range(60)]
    assert [[found.track for found in result.objects] for result in play([picture()] * 10 + frames)[14:]] == [[1]] * 56


def test_real_exposure_changes_cause_no_storm(cli, trained, real_data):
    cli("run", trained, "--source", real_data / "videos/car-detection.mp4", "--events", "events.jsonl")
    counts = np.array([len(event["objects"]) for event in read_events("events.jsonl")])
    assert counts.max() <= 8
    assert (counts == 0).mean() > 0.3
    assert (counts > 0).mean() > 0.2


def test_a_swaying_camera_makes_no_boxes_and_hides_no_object():
    specks = [(x, y, x + 6, y + 6) for x in range(30, 300, 50) for y in (30, 180)]
    frames = [picture(*specks, *[moving(n)] * (n > 30))[:, 3 + round(3 * np.sin(n / 2)) :][:, :310] for n in range(60)]
    assert {found.track for result in play(frames) for found in result.objects} == {1}


def test_what_never_rests_is_soon_ignored():
    rng, frames = np.random.default_rng(0), [picture() for _ in range(90)]
    for frame in frames:
        frame[50:70, 50:80] = rng.integers(40, 160, (20, 30, 1))
    results = play(frames)
    assert results[10].objects
    assert not any(result.objects for result in results[60:])

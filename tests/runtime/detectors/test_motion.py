from functools import partial

import cv2
import numpy as np
import pytest

import edgecaps
from benchmarks.disturbances import snow
from edgecaps_runtime.detectors.motion.detector import MotionDetector
from edgecaps_runtime.types import Trouble
from tests.helpers import read_events
from tests.runtime.scenes import GROUND, filmed, picture, play, tracks_of


def troubles_of(results):
    return {result.trouble for result in results} - {None}


def moving(step):
    return 20 + 2 * step, 100, 28 + 2 * step, 112


def test_a_hundred_empty_frames_and_then_one_object():
    results = play([picture()] * 100 + [picture(moving(step)) for step in range(20)])
    assert not any(result.objects for result in results[:100])
    assert [(found.track, found.box) for found in results[-1].objects] == [(1, moving(19))]


def test_an_object_that_appears_is_kept_for_a_while_and_then_becomes_background():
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


@pytest.mark.parametrize(("width", "count"), [(2, 1), (6, 2)])
def test_thin_strokes_side_by_side_are_one_object_and_solid_ones_are_two(width, count):
    def pair(x):
        return (x, 100, x + width, 112), (x + width + 2, 100, x + 2 * width + 2, 112)

    results = play([picture()] * 10 + [picture(*pair(20 + step)) for step in range(30)])
    assert (len(results[-1].objects), len(tracks_of(results))) == (count, count)


def test_a_lone_object_in_a_plain_sky_is_no_pan():
    sky = np.full((240, 320, 3), 90, np.uint8)
    frames = [cv2.circle(sky.copy(), (60 + 3 * step, 120), 20, (255, 255, 255), -1) for step in range(60)]
    results = play(frames)
    assert not troubles_of(results)
    assert [found.box for found in results[-1].objects] == [pytest.approx((217, 100, 258, 141), abs=2)]


def test_a_swaying_camera_makes_no_boxes_and_hides_no_object():
    specks = [(x, y, x + 6, y + 6) for x in range(30, 300, 50) for y in (30, 180)]
    frames = []
    for step in range(60):
        world = picture(*specks, moving(step)) if step > 30 else picture(*specks)
        left = 3 + round(3 * np.sin(step / 2))
        frames.append(world[:, left : left + 310])
    assert {found.track for result in play(frames) for found in result.objects} == {1}


def test_what_never_rests_is_ignored_and_hides_nothing_beside_it():
    rng = np.random.default_rng(0)
    frames = [picture() for _ in range(60)] + [picture(moving(step)) for step in range(30)]
    for frame in frames:
        frame[70:90, 50:80] = rng.integers(40, 160, (20, 30, 1))
    assert [boxes_of(result) for result in play(frames)[80:]] == [[moving(step)] for step in range(20, 30)]


EMPTY = [picture()] * 15
TEXTURE = cv2.resize(np.random.default_rng(1).integers(30, 200, (40, 160, 3), np.uint8), (1280, 320), interpolation=2)


def noisy(frames, deviation=2):
    rng = np.random.default_rng(0)
    return [
        (f + deviation * rng.standard_normal((*f.shape[:2], 1), np.float32)).clip(0, 255).astype("u1") for f in frames
    ]


def boxes_of(result):
    return [found.box for found in result.objects]


def test_an_object_that_came_and_stopped_is_kept_however_long_it_waits():
    results = play(EMPTY + noisy([picture(moving(min(step, 20))) for step in range(900)]), fps=5)
    assert all(len(result.objects) == 1 for result in results[20:])
    assert tracks_of(results) == {1}


@pytest.mark.parametrize(("width", "height", "contrast"), [(3, 3, 30), (3, 3, -30), (2, 8, 30), (10, 10, 18)])
def test_thin_and_faint_objects_are_followed(width, height, contrast):
    frames = [GROUND.astype(np.float32) for _ in range(60)]
    for step, frame in enumerate(frames[15:]):
        frame[101 : 101 + height, 20 + step : 20 + step + width] += contrast
    results = play(noisy(frames))
    assert [[found.track for found in result.objects] for result in results[22:]] == [[1]] * 38


def test_an_object_that_differs_only_in_colour_is_found():
    frames = [np.full((120, 160, 3), 100, np.uint8) for _ in range(30)]
    for step, frame in enumerate(frames[10:]):
        frame[50:60, 20 + step : 30 + step] = 50, 70, 178
    assert boxes_of(play(frames)[-1]) == [(39, 50, 49, 60)]


def test_sensitivity_decides_how_faint():
    frames = EMPTY + [cv2.add(GROUND, (picture(moving(step)) == 230) * np.uint8(12)) for step in range(20)]
    assert [len(tracks_of(play(frames, partial(MotionDetector, level)))) for level in (0.3, 0.9)] == [0, 1]


def test_a_slow_walker_who_is_there_from_the_first_frame_leaves_no_ghost():
    results = play([picture((50 + step // 6, 100, 56 + step // 6, 116)) for step in range(240)])
    assert all(len(result.objects) == 1 for result in results[60:])
    assert boxes_of(results[-1]) == [pytest.approx((89, 100, 95, 116), abs=1)]


def test_a_shadow_is_no_part_of_its_walker_and_no_object():
    frames = [picture(moving(step)) for step in range(30)]
    for step, frame in enumerate(frames):
        shadow = frame[108:112, 28 + 2 * step : 48 + 2 * step]
        shadow[:] = shadow * 0.75
    assert boxes_of(play(EMPTY + frames)[-1]) == [moving(29)]


def test_a_12_pixel_object_at_22_pixels_a_frame_is_followed():
    results = play(EMPTY + [picture((5 + 22 * step, 100, 17 + 22 * step, 112)) for step in range(14)])
    assert [[found.track for found in result.objects] for result in results[17:]] == [[1]] * 12


def test_the_car_behind_a_lorry_is_found():
    def lane(step):
        lorry = max(4 * step - 300, 0), 70, 4 * step, 170
        car = max(4 * step - 342, 0), 110, max(4 * step - 330, 0), 120
        return picture(lorry, car, level=170)

    results = play(EMPTY + [lane(step) for step in range(150)])[15:]
    for step in range(92, 150):
        assert pytest.approx((4 * step - 342, 110, 4 * step - 330, 120), abs=2) in boxes_of(results[step])


def test_a_busy_lane_stays_alert():
    def cars(step):
        return [(x, 110, x + 12, 120) for x in range(2 * step - 24 * 30, 2 * step, 24) if 0 <= x < 300]

    results = play(EMPTY + [picture(*cars(step), level=125) for step in range(300)])
    assert all(len(result.objects) >= 11 for result in results[200:])


@pytest.mark.parametrize("slant", [0, 4])
def test_rain_is_nothing_and_hides_nothing(slant):
    rng, frames = np.random.default_rng(0), [picture(moving(step)) for step in range(60)]
    for frame in frames:
        for x, y, length in rng.integers((0, 0, 8), (320, 240, 20), (60, 3)).tolist():
            cv2.line(frame, (x, y), (x + slant, y + length), (200, 200, 200), 1, cv2.LINE_AA)
    results = play(filmed(noisy(EMPTY + frames), "-crf 23"))
    assert len(tracks_of(results)) == 1
    assert all(result.objects for result in results[18:])
    tight = sum(pytest.approx(moving(n), abs=4) in boxes_of(result) for n, result in enumerate(results[15:]))
    assert tight >= 40  # a streak that crosses the object stretches its box for a few frames


def test_key_frames_at_a_low_bit_rate_are_nothing(real_data):
    video = cv2.VideoCapture(str(real_data / "videos/vtest.avi"))
    yard = np.median([video.read()[1] for _ in range(100)][::10], axis=0).astype(np.float32)
    frames = filmed(noisy([yard] * 100), "-tune zerolatency -g 30 -b:v 512k -maxrate 512k -bufsize 512k", fps=15)
    assert len(tracks_of(play(frames, fps=15))) <= 1


@pytest.mark.parametrize("speed", [0.5, 3, 12])
def test_a_pan_is_reported_and_makes_few_boxes(speed):
    frames = [TEXTURE[:240, int(speed * step) :][:, :320].copy() for step in range(int(min(150, 900 / speed)))]
    results = play(frames)
    assert troubles_of(results) == {Trouble.PANNING}
    assert len(tracks_of(results)) <= 3


def test_a_shaking_camera_is_no_pan():
    rng = np.random.default_rng(0)
    frames = [TEXTURE[y:, x:][:240, :320].copy() for x, y in rng.integers(0, 9, (90, 2))]
    results = play(frames)
    assert len(tracks_of(results)) <= 1
    assert not troubles_of(results)


def test_after_a_cut_to_another_view_objects_are_found_again():
    other = [255 - picture(moving(step), level=240)[::-1] for step in range(40)]
    results = play([TEXTURE[:240, :320].copy()] * 20 + other)
    assert len(results[-1].objects) == 1
    assert len(tracks_of(results)) <= 2


@pytest.mark.parametrize("size", [(1, 1), (3, 200), (200, 3), (4, 4), (5, 7), (9, 2), (33, 17)])
def test_frames_of_any_size_are_taken(size):
    rng = np.random.default_rng(0)
    frames = [(rng.random((*size, 3)) < (step % 5) / 10) * np.uint8(200) for step in range(30)]
    assert len(play(frames)) == 30


def test_snow_is_reported_and_hides_no_dark_object():
    frames = [cv2.resize(picture(moving(step), level=10), (640, 480)) for step in range(90)]
    results = play([snow(frame, step) for step, frame in enumerate(frames)])
    assert troubles_of(results) == {Trouble.WEATHER}
    assert len(tracks_of(results[45:])) <= 4
    assert pytest.approx(np.multiply(moving(89), 2), abs=8) in boxes_of(results[-1])


def test_objects_that_move_together_over_plain_ground_are_no_pan():
    frames = [np.full((240, 320, 3), 110, np.uint8) for _ in range(70)]
    for step, frame in enumerate(frames[10:]):
        for top in 40, 100, 160:
            frame[top : top + 14, 20 + 4 * step : 44 + 4 * step] = TEXTURE[:14, :24]
    results = play(frames)
    assert (len(results[-1].objects), len(tracks_of(results)), troubles_of(results)) == (3, 3, set())


def test_a_camera_that_shows_only_noise_is_reported(cli, trained):
    filmed(noisy(EMPTY * 2, deviation=60), "-crf 18")
    outcome = cli("run", trained, "--source", "filmed.mp4", "--events", "events.jsonl")
    assert outcome.err.count("objects are missed") == 1
    assert read_events("events.jsonl")[-1]["trouble"] == "unreadable"


def test_walkers_are_found_at_full_size_and_fluttering_tape_is_not(trained, real_data):
    figures = edgecaps.evaluate(trained, real_data / "videos/vtest.avi", backend="onnxruntime", threshold=0)
    assert figures["f1"] >= 0.86

from functools import partial

import numpy as np
import pytest

import edgecaps
from edgecaps.demo.scene import last_labels
from edgecaps_runtime.detectors.fixed import FixedDetector
from edgecaps_runtime.detectors.glyphs import GlyphDetector
from edgecaps_runtime.zones import Zone
from tests.helpers import digit_images, read_events
from tests.runtime.scenes import picture, play, sheet

YUNET = "face_detection_yunet_2023mar.onnx"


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


def test_tiny_moving_digits_are_recognized(cli, trained, film, tmp_path):
    summary = cli.json("run", trained, "--source", film.path, "--events", "events.jsonl", "--threshold", 0)
    labels = last_labels(tmp_path / "events.jsonl", film.actors)
    assert (summary["frames"], summary["dropped"], summary["tracks"]) == (130, 0, len(film.actors))
    assert sum(label != actor.sample.label for label, actor in zip(labels, film.actors, strict=True)) <= 1


@pytest.mark.parametrize("light", [False, True])
def test_glyphs_reads_a_sheet_nearly_as_well_as_the_model_reads_files(trained, light):
    images, labels = digit_images(step=2)
    page, centres = sheet(images, np.random.default_rng(0).uniform(12, 40, len(images)), columns=25, light=light)
    recognizer = edgecaps.Recognizer(trained)
    objects = play([page], GlyphDetector, recognizer)[0].objects
    read = [
        [o.label for o in objects if o.box[0] - 4 <= x <= o.box[2] + 4 and o.box[1] <= y <= o.box[3]]
        for x, y in centres
    ]
    top1 = np.mean([found.label for found in recognizer.predict(images)] == labels)
    assert np.mean([found == [label] for found, label in zip(read, labels, strict=True)]) >= top1 - 0.03
    assert len(objects) <= 1.03 * len(images)


def row(text, **options):
    images, _ = digit_images()
    return sheet([images[100 * int(digit) + 1] for digit in text], [24] * len(text), **options)[0]


def test_zones_read_watch_and_ignore(trained):
    def result(*zones, **naming):
        return play([row("40713")], GlyphDetector, edgecaps.Recognizer(trained), zones, **naming)[0]

    meter = Zone("meter", Zone.corners((0, 0, 250, 90)), reading=True)
    assert result(meter).readings == {"meter": "4071"}
    assert len(result(meter).objects) == 4
    assert result(meter, Zone("smudge", Zone.corners((80, 0, 120, 90)), ignore=True)).readings == {"meter": "471"}
    assert result(meter, ignored=frozenset("7")).readings == {"meter": "401"}
    assert result(meter, threshold=1.0).readings == {"meter": None}


def test_a_meters_new_digit_shows_within_15_frames(trained):
    detector = partial(FixedDetector, [(14, 15, 62, 80), (900, 0, 920, 20)])
    results = play([row("3")] * 100 + [row("6")] * 15, detector, edgecaps.Recognizer(trained))
    assert [(kind, found.label) for result in results for kind, found in result.changes] == [
        ("named", "3"),
        ("changed", "6"),
    ]


def test_noise_is_unknown(trained):
    recognizer, chance = edgecaps.Recognizer(trained), np.random.default_rng(0)
    frames = [chance.integers(0, 256, (20, 400, 3), np.uint8) for _ in range(15)]
    detector = partial(FixedDetector, [(x, 4, x + 12, 16) for x in range(0, 400, 20)])
    last = play(frames, detector, recognizer, threshold=recognizer.info.threshold)[-1]
    assert [found.label for found in last.objects] == [None] * 20


def test_a_face_is_followed_as_one_track(cli, trained, real_data):
    face = "--detector", "face", "--detector-model", real_data / YUNET
    cli("run", trained, "--source", real_data / "videos/asl_book.mkv", *face, "--events", "events.jsonl")
    tracks = [[found["track"] for found in event["objects"]] for event in read_events("events.jsonl")]
    assert tracks[10:] == [[1]] * (len(tracks) - 10)


def test_tiny_still_faces_are_found_by_the_sweep(real_data):
    import cv2

    from edgecaps_runtime.detectors.choose import detector_factory

    image = picture()
    for number, face in enumerate(np.load(real_data / "lfw20_train.npz")["images"][:6]):
        image[30 + 30 * number :, 20 + 50 * number :][:16, :16] = cv2.resize(
            face, (16, 16), interpolation=cv2.INTER_AREA
        )[..., None]
    assert len(play([image] * 50, detector_factory("face", real_data / YUNET))[-1].objects) >= 5


def test_detectors_say_what_they_lack(cli, trained, film):
    command = "run", trained, "--source", film.path
    assert "--box" in cli.error(*command, "--detector", "fixed")
    assert "not a box" in cli.error(*command, "--detector", "fixed", "--box", "1,2,3")
    assert "not YuNet" in cli.error(*command, "--detector", "face", "--detector-model", trained / "model.onnx")
    assert "no class cat" in cli.error(*command, "--ignore-label", "cat")


def test_a_swaying_camera_makes_no_boxes_and_hides_no_object():
    specks = [(x, y, x + 6, y + 6) for x in range(30, 300, 50) for y in (30, 180)]
    frames = [picture(*specks, *[moving(n)] * (n > 30))[:, 3 + round(3 * np.sin(n / 2)) :][:, :310] for n in range(60)]
    assert {found.track for result in play(frames) for found in result.objects} == {1}


def test_what_never_rests_is_soon_ignored():
    chance, frames = np.random.default_rng(0), [picture() for _ in range(90)]
    for frame in frames:
        frame[50:70, 50:80] = chance.integers(40, 160, (20, 30, 1))
    results = play(frames)
    assert results[10].objects
    assert not any(result.objects for result in results[60:])

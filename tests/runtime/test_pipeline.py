from functools import partial

import numpy as np

import edgecaps
from benchmarks.composites import last_labels
from edgecaps.options.regions import ZoneOptions
from edgecaps_runtime.counting.reading_rules import ReadingRules
from edgecaps_runtime.counting.zones import Zone
from edgecaps_runtime.detectors.fixed import FixedDetector
from edgecaps_runtime.detectors.glyphs import GlyphDetector
from tests.helpers import digit_images
from tests.runtime.scenes import play, sheet


def test_tiny_moving_digits_are_recognized(cli, trained, film, tmp_path):
    summary = cli.json("run", trained, "--source", film.path, "--events", "events.jsonl", "--threshold", 0)
    labels = last_labels(tmp_path / "events.jsonl", film.actors)
    assert (summary["frames"], summary["dropped"], summary["tracks"]) == (130, 0, len(film.actors))
    assert sum(label != actor.sample.label for label, actor in zip(labels, film.actors, strict=True)) <= 1


def corners(box):
    return np.float32(ZoneOptions(box=box).corners)


def row(text, **options):
    images, _ = digit_images()
    return sheet([images[100 * int(digit) + 1] for digit in text], [24] * len(text), **options)[0]


def test_zones_read_watch_and_ignore(trained):
    def result(*zones, **naming):
        return play([row("40713")] * 9, GlyphDetector, edgecaps.Recognizer(trained), zones, **naming)[-1]

    meter = Zone("meter", corners((0, 0, 250, 90)), reading=ReadingRules(), only=True)
    assert result(meter).readings == {"meter": "4071"}
    assert len(result(meter).objects) == 4
    assert result(meter, Zone("smudge", corners((80, 0, 120, 90)), ignore=True)).readings == {"meter": "471"}
    assert result(meter, ignored=frozenset("7")).readings == {"meter": "401"}
    assert result(meter, threshold=1.0).readings == {"meter": None}


def test_a_meters_new_digit_shows_within_15_frames(trained):
    detector = partial(FixedDetector, [(14, 15, 62, 80)])
    results = play([row("3")] * 100 + [row("6")] * 15, detector, edgecaps.Recognizer(trained))
    assert [(kind, found.label) for result in results for kind, found in result.changes] == [
        ("began", "3"),
        ("named", "3"),
        ("changed", "6"),
    ]


def test_noise_is_unknown(trained):
    recognizer, rng = edgecaps.Recognizer(trained), np.random.default_rng(0)
    frames = [rng.integers(0, 256, (20, 400, 3), np.uint8) for _ in range(15)]
    detector = partial(FixedDetector, [(x, 4, x + 12, 16) for x in range(0, 400, 20)])
    last = play(frames, detector, recognizer, threshold=recognizer.info.threshold)[-1]
    assert [found.label for found in last.objects] == [None] * 20


def test_detectors_say_what_they_lack(cli, trained, film):
    command = "run", trained, "--source", film.path
    assert "--box" in cli.error(*command, "--detector", "fixed")
    assert "not a box" in cli.error(*command, "--detector", "fixed", "--box", "1,2,3")
    assert "not YuNet" in cli.error(*command, "--detector", "face", "--detector-model", trained / "model.onnx")
    assert "no class cat" in cli.error(*command, "--ignore-label", "cat")

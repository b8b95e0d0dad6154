import itertools
import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import cv2
import numpy as np
import pytest

import edgecaps
from edgecaps_runtime.counting.reading_rules import ImplausibleError, Number, ReadingRules
from edgecaps_runtime.detectors import View
from edgecaps_runtime.detectors.glyphs import GlyphDetector
from edgecaps_runtime.meters.marks import punctuation
from edgecaps_runtime.meters.plausibility import MeterFilter
from tests.helpers import digit_images, save_image
from tests.runtime.displays import seven_segments
from tests.runtime.scenes import filmed, sheet

BOXES = [(20 + 60 * place, 25, 60 + 60 * place, 65) for place in range(5)]


@pytest.fixture(scope="module")
def display(trained):
    """Shows text in the digits that the model is surest of."""
    images, labels = digit_images()
    with edgecaps.Recognizer(trained) as recognizer:
        scores = np.array(
            [score * (label == true) for (label, score), true in zip(recognizer.predict(images), labels, strict=True)]
        )
    best = {digit: images[np.argmax(scores * (labels == digit))] for digit in "0123456789"}

    def show(text):
        page = sheet([best.get(letter, best["0"]) for letter in text], [24] * len(text), light=True)[0]
        for place in (place for place, letter in enumerate(text) if letter == " "):
            page[:, 20 + 60 * place : 60 + 60 * place] = page[:10, 20 + 60 * place : 60 + 60 * place].mean()
        return page

    return show


def read(model, frames, detector="fixed", fps=30, **rules):
    zone = {"name": "meter", "box": [0, 0, 600, 200], "reading": True, **rules}
    boxes = BOXES if detector == "fixed" else []
    with edgecaps.Pipeline(model, detector=detector, box=boxes, zones=[zone], threshold=0.4) as pipeline:
        return [pipeline.process(frame, index / fps) for index, frame in enumerate(frames)]


def changes(results, field="values"):
    return [value for value, _ in itertools.groupby(getattr(result, field)["meter"] for result in results)]


@pytest.mark.parametrize("detector", ["fixed", "glyphs"])
def test_a_counter_shows_only_what_was_on_display(trained, display, detector):
    steps = ("12398", 15), ("12399", 15), ("12390", 2), ("12300", 3), ("12400", 15), ("12401", 15)  # it carries in turn
    results = read(trained, filmed([display(text) for text, frames in steps for _ in range(frames)], ""), detector)
    assert changes(results) == [None, 12398, 12399, 12400, 12401]
    assert changes(results, "readings") == [None, "12398", "12399", "12400", "12401"]


def test_each_frame_of_a_time_lapse_is_read(trained, display):
    results = read(trained, [display(str(value)) for value in range(12398, 12402)], fps=1 / 60)
    assert changes(results) == [None, 12399, 12400, 12401]


def test_leading_blanks_are_left_out_and_others_spoil_the_reading(trained, display):
    frames = [display(text) for text in ("   99", "  100", *["  1 0"] * 6) for _ in range(15)]
    assert changes(read(trained, frames)) == [None, 99, 100, None]


def test_a_glyph_that_is_briefly_covered_makes_no_shorter_number(trained, display):
    frames = [display(text) for text in ("12345", "1234 ", "12345") for _ in range(20)]
    assert changes(read(trained, frames, "glyphs")) == [None, 12345]


def test_a_meter_is_held_to_the_history_after_a_restart(cli, trained, display):
    rules = "box = [0, 0, 600, 200]\nreading = true\nonly_rises = true"
    Path("c.toml").write_text(f"detector = 'fixed'\nbox = {json.dumps(BOXES)}\n[[zones]]\nname = 'gas'\n{rules}")
    values = []
    for text, start in ("12399", "08:00"), ("12309", "08:05"), ("12400", "08:10"):
        filmed([display(text)] * 20, "-crf 10")
        history = "--history", "h.db", "--start", f"2026-03-14T{start}", "--threshold", 0
        summary = cli.json("run", trained, "--source", "filmed.mp4", "--config", "c.toml", *history)
        values.append(summary["sources"][0]["values"]["gas"])
    assert values == [12399, None, 12400]
    with closing(sqlite3.connect("h.db")) as database:
        with_pictures = database.execute("SELECT text FROM readings JOIN pictures ON reading = readings.id")
        assert with_pictures.fetchall() == [("12399",), ("12400",)]


def test_implausible_readings_are_passed_over_with_a_warning(trained, display, caplog, monkeypatch):
    monkeypatch.setattr("edgecaps_runtime.meters.readings.log.handlers", [caplog.handler])
    frames = [display(text) for text in ("12399", "12309", "12400", "72400", "12401") for _ in range(15)]
    results = read(trained, frames, decimals=2, only_rises=True, max_rate=1)
    assert changes(results) == [None, 123.99, 124.0, 124.01]
    assert "seems to read 12309, which is passed over because of only_rises" in caplog.text


@pytest.mark.parametrize(
    ("text", "rules", "value"),
    [
        ("0071", {}, 71),
        ("-23.7", {}, -23.7),
        ("-05", {"decimals": 1}, -0.5),
        (".5", {}, 0.5),
        ("3,5", {}, 3.5),
        ("1,234", {}, None),
        ("1,234", {"decimals": 3}, 1.234),
        *((text, {}, None) for text in ("12:30", "1.2.3", "-", "A7", "1-2", "9" * 5000)),
    ],
)
def test_values(text, rules, value):
    number = ReadingRules(**rules).number(text)
    assert (number and number.value) == value


@pytest.mark.parametrize(
    "rules", [{"digits": 4}, {"decimals": 2}, {"range": (0, 20)}, {"only_rises": True}, {"max_rate": 1}]
)
def test_each_rule_names_itself(rules):
    with pytest.raises(ImplausibleError, match=next(iter(rules))):
        own = ReadingRules(**rules)
        meter = MeterFilter(own)
        meter.accept(Number(30, 0.1, 100), 0)
        meter.accept(own.number("23.7"), 5)


def believed(shown, **rules):
    """The values that are published, of texts that are each on display for so many seconds."""
    own = ReadingRules(only_rises=True, **rules)
    meter = MeterFilter(own)
    values = []
    for tick, text in enumerate(text for text, seconds in shown for _ in range(10 * seconds)):
        with suppress(ImplausibleError):
            number = own.number(text)
            meter.accept(number, tick / 10)
            values.append(number.value)
    return [value for value, _ in itertools.groupby(values)]


@pytest.mark.parametrize("rules", [{}, {"max_rate": 2}])
def test_a_meter_rolls_over(rules):
    assert believed([(f"{value % 1000:03}", 1) for value in range(998, 1003)], **rules) == [998, 999, 0, 1, 2]
    assert believed([("99.9", 1), ("0.1", 1)], **rules) == [99.9, 0.1]
    assert believed([("950", 5), ("050", 1), ("951", 1)], **rules) == [950, 951]


def test_a_misreading_is_outlasted_whether_it_was_too_high_or_too_low():
    assert believed([("100", 60), ("701", 1), ("102", 1), ("103", 2), ("104", 1)]) == [100, 102, 103, 104]
    assert believed([("100", 5), ("701", 3), ("750", 3)]) == [100, 750]  # It really leapt.
    assert believed([("701", 3), ("102", 4)], max_rate=1) == [701, 102]
    assert believed([("700", 60), ("701", 1), ("101", 50), ("702", 1)]) == [700, 701, 702]
    assert believed([("700", 900), ("001", 601)]) == [700, 1]  # The meter was replaced.


def test_boxes_and_the_zone_follow_a_stream_that_changes_size(trained, display):
    page = display("54321")
    frames = [page] * 15 + [cv2.resize(page, None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA)] * 100
    assert changes(read(trained, frames)) == [None, 54321]


def printed(text, mark):
    """The digits, with a minus that touches the first or a point that touches the second."""
    page = np.zeros((90, 620, 3), np.uint8)
    for place, digit in enumerate(text):
        cv2.putText(page, digit, (40 + 28 * place, 55), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255,) * 3, 2, cv2.LINE_AA)
    left = np.flatnonzero(page[46, :, 0] > 128)[0]
    bottom = np.flatnonzero((page[..., 0] > 128).any(axis=1))[-1]
    right = np.flatnonzero((page[bottom - 3 :, :94, 0] > 128).any(axis=0))[-1]
    if mark == "-":
        page[45:48, left - 11 : left + 1] = 255
    if mark == ".":
        page[bottom - 3 : bottom + 1, right : right + 5] = 255
    return page


@pytest.mark.parametrize("text", ["237", "052", "583"])
def test_a_mark_that_touches_a_digit_gives_the_right_value_or_none(trained, text):
    def value(mark, **rules):
        return read(trained, [printed(text, mark)] * 12, "glyphs", **rules)[-1].values["meter"]

    assert value("") == int(text)
    assert value("-") in (None, -int(text))
    assert value(".") in (None, int(text) / 10)


def test_a_photo_with_a_minus_and_a_point(cli, trained, display):
    page = display(" 237")
    cv2.rectangle(page, (55, 44), (68, 46), (200,) * 3, -1)
    cv2.rectangle(page, (188, 53), (191, 56), (200,) * 3, -1)
    save_image(Path("a.png"), page)
    Path("c.toml").write_text('detector = "glyphs"\n[[zones]]\nname = "t"\nbox = [0, 0, 300, 90]\nreading = true')
    command = "run", trained, "--source", "a.png", "--config", "c.toml", "--threshold", 0
    assert cli.json(*command)["sources"][0]["values"] == {"t": -23.7}
    assert "t reads -23.7" in cli(*command).out


@pytest.mark.parametrize("text", ["0123456789", "-23.7", "17.04", "- 1.1"])
@pytest.mark.parametrize(
    ("height", "gap", "slant"), [(16, 0.03, 0), (32, 0.015, 0.12), (64, 0.03, 0), (120, 0.03, 0.12)]
)
def test_seven_segment_digits_are_whole_and_their_marks_are_found(text, height, gap, slant):
    image, _ = seven_segments(text, height, gap=gap, slant=slant)
    digits = sorted(box for box in GlyphDetector()(View(image)).boxes.tolist() if box[3] - box[1] > height / 2)
    found = sorted([(box[0], "8") for box in digits] + punctuation(image, digits, 0))
    assert "".join(mark for _, mark in found) == "".join(
        "8" if letter.isdigit() else letter for letter in text
    ).replace(" ", "")


@pytest.mark.parametrize("height", [16, 40])
def test_collect_makes_a_folder_each_time_a_digit_changes_and_not_when_the_light_does(cli, height):
    rng, frames = np.random.default_rng(0), []
    for digit in "01234567890858683":
        image, (box, _) = seven_segments(f"{digit}7", height, ghost=10)
        frames += [(image * rng.uniform(0.8, 1.1) + rng.normal(0, 3, image.shape)).astype(np.uint8) for _ in range(8)]
    filmed(frames, "")
    cli("collect", "--source", "filmed.mp4", "--out", "c", "--detector", "fixed", "--box", ",".join(map(str, box)))
    steps = sorted(tuple({int(crop.stem) // 8 for crop in track.iterdir()}) for track in Path("c/_unsorted").iterdir())
    assert steps == [(step,) for step in range(17)]

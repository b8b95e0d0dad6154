"""One object, one count, through the whole pipeline."""

import csv
from pathlib import Path

import cv2
import numpy as np
import pytest

import edgecaps
from tests.runtime.scenes import filmed, picture

GATE = {"name": "gate", "from": [160, 0], "to": [160, 240]}
CLASSES = ["person", "bicycle", "car", "truck", "backpack"]
PERSON, BICYCLE, CAR, TRUCK, BACKPACK = range(5)


def given_boxes(frames, fps=10, **regions):
    """The final counts. Each frame is rows of a box, its score and its class, which are drawn as well as given."""
    with edgecaps.Pipeline(classes=CLASSES, **regions or {"lines": [GATE]}) as pipeline:
        for index, rows in enumerate(frames):
            image = picture()
            for *box, _, number in rows:
                cv2.rectangle(image, box[:2], box[2:], (50 * number, 250 - 40 * number, 200), -1)
            pipeline.process(image, index / fps, rows)
        return pipeline.finish()[0].counts


def by_motion(model, frames, fps=10, **regions):
    with edgecaps.Pipeline(model, threshold=1, **regions or {"lines": [GATE]}) as pipeline:
        results = [pipeline.process(frame, index / fps) for index, frame in enumerate(frames)]
        return {found.track for result in results for found in result.objects}, pipeline.finish()[0].counts


def passing(*rows):
    return [[(x1 + x, y1, x2 + x, y2, *rest) for x1, y1, x2, y2, *rest in rows] for x in range(20, 240, 5)]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(7, 60, 21, 94, 0.8, PERSON), (0, 82, 28, 104, 0.7, BICYCLE)], {"bicycle": 1}),
        ([(0, 60, 60, 90, 0.8, CAR), (30, 63, 40, 73, 0.6, PERSON)], {"car": 1}),
        ([(0, 50, 70, 90, 0.9, TRUCK), (48, 62, 70, 90, 0.6, CAR)], {"truck": 1}),
        ([(0, 60, 16, 100, 0.9, PERSON), (0, 66, 9, 80, 0.6, BACKPACK)], {"person": 1, "backpack": 1}),
        ([(0, 60, 16, 100, 0.9, PERSON), (13, 62, 29, 102, 0.7, PERSON)], {"person": 2}),
    ],
    ids=["a cyclist", "a driver", "a lorry's cab", "a bag", "a couple"],
)
def test_each_object_counts_once(rows, expected):
    assert given_boxes(passing(*rows))["gate"]["in"] == expected


def test_walkers_who_hide_each_other_on_the_line_both_count():
    frames = [[(x, 60, x + 16, 100, 0.9, PERSON), (304 - x, 62, 320 - x, 102, 0.8, PERSON)] for x in range(92, 210, 3)]
    assert given_boxes(frames)["gate"] == {"in": {"person": 1}, "out": {"person": 1}}


def test_a_parked_car_that_is_hidden_again_and_again_entered_once(trained):
    frames = []
    for n in range(340):
        x, van = (
            round(np.interp(n, [10, 40], [-8, 100])),
            round(np.interp((n - 60) % 140, [0, 30, 80, 110], [-30, 100, 100, 350])),
        )
        car = [(max(x - 8, 0), 45, x + 8, 55, 0.9, CAR)] * (x > 0 and (n < 60 or abs(van - x) > 20))
        frames.append(car + [(max(van - 20, 0), 43, van + 20, 81, 0.9, TRUCK)] * (n >= 60 and 0 < van < 300))
    bay = {"zones": [{"name": "bay", "box": [80, 35, 120, 58]}]}
    assert given_boxes(frames, **bay)["bay"]["entries"] == {"car": 1}


@pytest.mark.parametrize("step", [2, 5])
@pytest.mark.parametrize("wait", [1, 60])
def test_the_ground_that_a_car_uncovers_is_no_object(trained, wait, step):
    frames = [picture((140, 100, 156, 110))] * wait + [picture((x, 100, x + 16, 110)) for x in range(142, 300, step)]
    tracks, counts = by_motion(trained, frames, lines=[GATE], zones=[{"name": "bay", "box": [120, 80, 200, 130]}])
    assert (len(tracks), counts["bay"]["entries"], counts["gate"]["in"]) == (1, {"unknown": 1}, {"unknown": 1})


@pytest.mark.parametrize(("first", "last", "count"), [(100, 220, {}), (0, 310, {"unknown": 1})], ids=["dust", "a bird"])
def test_what_is_very_fast_counts_only_if_it_lasts(trained, first, last, count):
    frames = [picture()] * 10 + [picture((x, 100, x + 10, 110)) for x in range(first, last, 10)] + [picture()] * 5
    tracks, counts = by_motion(trained, frames, fps=30)
    assert (len(tracks), counts["gate"]["in"]) == (1, count)


def test_a_track_has_one_label_in_every_output(cli, trained):
    """The object is a 7 for a moment, and then a blot that the model is unsure of."""
    frames = [picture()] * 10
    for n, x in enumerate(range(100, 220, 2)):
        frames.append(picture((x, 100, x + 14, 114)))
        if n < 6:
            frames[-1] = cv2.putText(picture(), "7", (x, 114), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 2)
    filmed(frames, "", 10)
    Path("c.toml").write_text('[[lines]]\nname = "gate"\nfrom = [160, 0]\nto = [160, 240]')
    scores = [found.score for result in edgecaps.stream(trained, source="filmed.mp4") for found in result.objects]
    options = {"source": "filmed.mp4", "config": "c.toml", "threshold": scores[0] - 0.01}
    labels = [found.label for result in edgecaps.stream(trained, **options) for found in result.objects]
    assert (set(labels), labels[-1]) == ({"7", None}, None)
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    counts = cli.json("run", trained, *flags, "--tracks", "t.csv", "--mot", "m.txt", "--history", "h.db")["counts"]
    cli("report", "h.db", "--out", "r.csv")
    assert counts["gate"]["in"] == {"unknown": 1}
    for table in "t.csv", "r.csv":
        with open(table, encoding="utf-8-sig") as file:
            assert {row.get("label") or row["class"] for row in csv.DictReader(file)} == {"unknown"}
    (number,) = {int(row.split(",")[7]) for row in Path("m.txt").read_text().split()}
    assert Path("m.labels.txt").read_text().split()[number - 1] == "unknown"


def test_real_cameras_are_counted_with_the_motion_detector(trained, real_data):
    videos = [real_data / f"cameras/{name}.mp4" for name in ("freeway", "night_road", "corner", "promenade")]
    figures = [edgecaps.evaluate(trained, video, config=video.with_suffix(".toml"))["crossings"] for video in videos]
    assert np.mean([one["f1"] for one in figures]) >= 0.9


def test_a_parked_car_is_not_dragged_along_by_the_blobs_of_vans_that_hide_it(trained):
    frames = []
    for n in range(480):
        x = round(np.interp(n, [10, 35, 45], [-8, 85, 100]))
        van = round(np.interp((n - 60) % 140, [0, 30, 80, 110], [-25, 100, 100, 350])) if n >= 60 else -25
        frames.append(cv2.rectangle(picture((max(x - 8, 0), 45, x + 8, 55)), (van - 20, 43), (van + 19, 80), 200, -1))
    _, counts = by_motion(trained, frames, zones=[{"name": "bay", "box": [80, 35, 120, 58]}])
    assert counts["bay"]["entries"] == {"unknown": 1}

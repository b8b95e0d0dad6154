import json
from pathlib import Path

import cv2
import numpy as np
import pytest

import edgecaps
from tests.helpers import SKY, digit_images, read_events, save_image
from tests.runtime.scenes import picture, sheet


def test_process_and_stream_give_the_tracks_that_run_gives(cli, trained):
    clip = SKY / "ir_airplane_006.mp4"
    cli("run", trained, "--source", clip, "--events", "events.jsonl")
    expected = [event["objects"] for event in read_events("events.jsonl")]
    video, frame, processed = cv2.VideoCapture(str(clip)), None, []
    with edgecaps.Pipeline(trained, detector="motion") as pipeline:
        while (frame := video.read(frame)[1]) is not None:  # into the same array
            processed.append(pipeline.process(frame, 1e9 + video.get(cv2.CAP_PROP_POS_MSEC) / 1000))
            frame[:] = 0
        assert [change.kind for result in pipeline.finish() for change in result.changes] == ["ended"]
    for results in processed, edgecaps.stream(trained, source=clip):
        assert json.loads(json.dumps([[found.to_json() for found in r.objects] for r in results])) == expected
    assert sum(map(len, expected)) > 200


def test_a_callers_own_boxes_are_framed_named_and_followed(trained):
    page, centres = sheet(digit_images()[0][[401, 1, 701]], [24] * 3)
    with edgecaps.Pipeline(trained, threshold=0) as pipeline:
        for step in range(20):
            boxes = [(x - 13 + step, y - 13, x + 13 + step, y + 13) for x, y in centres]
            result = pipeline.process(np.roll(page, step, axis=1), step / 10, boxes)
            assert [(o.track, o.box, o.label) for o in result.objects] == list(
                zip((1, 2, 3), boxes, "407", strict=True)
            )
        first = result.objects[0]
        assert (first.predicted, first.began) == (False, 0)
        assert pipeline.process(page, 9, []).objects == []


def test_time_that_jumps_back_starts_new_tracks_and_grey_frames_are_taken(trained):
    with edgecaps.Pipeline(trained, detector="fixed", box=[(0, 0, 20, 20)]) as pipeline:
        tracks = [pipeline.process(picture()[..., 0], time).objects[0].track for time in (0, 10, 20, 20, 5, 6)]
    assert tracks == [1, 1, 1, 1, 2, 2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((None, 0), "None"),
        ((picture() / 255, 0), "uint8"),
        ((picture(), "now"), "seconds"),
        ((picture(), 0, [(10, 10, 5, 5)]), "x1, y1, x2, y2"),
        ((picture(), 0, [(1, 1, 5, 5, 7)]), "a score from 0 to 1"),
        ((picture(), 0, (1, 1, 5, 5)), "a list"),
    ],
)
def test_a_wrong_call_is_explained(trained, arguments, cause):
    with edgecaps.Pipeline(trained) as pipeline, pytest.raises(edgecaps.UserError, match=cause):
        pipeline.process(*arguments)


def test_a_wrong_keyword_is_explained_at_once(trained):
    for call in edgecaps.Pipeline, edgecaps.stream:
        with pytest.raises(edgecaps.UserError, match="Did you mean threshold"):
            call(trained, treshold=0)


def test_a_range_of_sizes(trained):
    boxes = [(0, 0, 4, 4), (20, 0, 30, 3), (50, 0, 90, 40)]
    with edgecaps.Pipeline(trained, min_size=8, max_size=16) as pipeline:
        assert [found.box for found in pipeline.process(picture(), 0, boxes).objects] == [boxes[1]]


CAMERAS = """
detector = "fixed"
box = [[14, 15, 62, 80]]
threshold = 0
source = "a.png"
serve = 0

[[cameras]]
source = "b.png"
Detector = "glyphs"

[[cameras.zones]]
name = "meter"
box = [70, 0, 200, 90]
reading = true

[[cameras]]
source = "c.png"
threshold = 1
"""


def test_cameras_differ_in_a_config_and_flags_win(cli, trained):
    page = sheet(digit_images()[0][[401, 1, 701]], [24] * 3)[0]
    for name in "abc":
        save_image(Path(f"{name}.png"), page)
    Path("c.toml").write_text(CAMERAS)

    def labels(*flags):
        cli("run", trained, "--config", "c.toml", "--events", "e", *flags)
        return {e["source"]: ([o["label"] for o in e["objects"]], e.get("readings")) for e in read_events("e")}

    meter = {"meter": "07"}
    found = labels()
    assert (sorted(found.pop("b.png")[0]), found) == (["0", "7"], {"a.png": (["4"], None), "c.png": ([None], None)})
    assert labels("--threshold", 0)["c.png"] == (["4"], None)
    assert {source: readings for source, (_, readings) in labels("--source", "b.png").items()} == {"b.png": meter}
    with edgecaps.Pipeline(trained, config="c.toml") as pipeline:
        assert [pipeline.process(page, 0, camera=n).readings for n in range(3)] == [{}, {"meter": None}, {}]
        assert [result.readings for result in pipeline.finish()] == [{}, meter, {}]
    assert cli.json("collect", "--config", "c.toml", "--out", "crops")["crops"] == 4


def test_a_cameras_name_stands_for_it(cli, trained, monkeypatch):
    save_image(Path("secret.png"), picture())
    monkeypatch.setenv("YARD", "secret.png")
    Path("c.toml").write_text('[[cameras]]\nsource = "0"\n[[cameras]]\nname = "yard"\nsource = "${YARD}"')
    assert cli.json("run", trained, "--config", "c.toml", "--source", "yard")["sources"][0]["source"] == "yard"


def test_past_the_limit_on_boxes_the_result_says_so(trained):
    boxes = [(x, y, x + 4, y + 4) for x in range(0, 320, 5) for y in range(0, 240, 5)]
    with edgecaps.Pipeline(trained) as pipeline:
        result = pipeline.process(picture(), 0, boxes)
    assert (len(result.objects), result.to_json()["trouble"]) == (2000, "crowded")


def test_a_callers_scores_begin_tracks_and_its_classes_are_voted_on():
    def labels(**options):
        with edgecaps.Pipeline(**options) as pipeline:
            for step in range(12):
                sure, unsure = (10 + step, 10, 30 + step, 30, 0.9, int(step != 11)), (90, 90, 110, 110, 0.2, 0)
                result = pipeline.process(picture(), step / 5, np.array([unsure, sure]))
        return [found.label for found in result.objects]

    assert labels(classes=["car", "truck"]) == ["truck"]
    assert labels() == ["1"]
    assert labels(classes=["car", "truck"], sensitivity=1) == ["car", "truck"]
    assert labels(classes=["car", "truck"], ignore_label="truck") == []
    with pytest.raises(edgecaps.UserError, match="from 0 to 0"):
        labels(classes=["car"])

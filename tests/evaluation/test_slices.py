"""Time slices, and `eval` without truth."""

import re
from pathlib import Path

import cv2
import numpy as np

from edgecaps.evaluation import footage, slices
from edgecaps.evaluation.slices import TimeSlices
from edgecaps_runtime.counting.lines import Line
from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.result import Result
from edgecaps_runtime.sources.parse import video_file
from edgecaps_runtime.types import Crossing, Frame, TrackedObject
from tests.runtime.scenes import filmed, picture

GATE = Regions(lines=[Line("gate", (70, 0), (70, 240))])


def test_a_mark_lies_on_its_blob_even_if_it_is_counted_in_a_later_strip():
    sliced = TimeSlices(0)
    box = 60, 170, 80, 190
    for index in range(100):
        objects = [TrackedObject(1, box, "van", 1, False, 0, box, None)] if 70 <= index < 74 else []
        frame = Frame(picture(*(found.box for found in objects)), index / 5, index, fps=5, is_last=index == 99)
        counted = {"crossings": [Crossing("gate", "in", 1, "van")], "settled": {1: "bus"}} if index == 90 else {}
        sliced.add(Result(frame, objects, [], {}, regions=GATE, **counted))
    first, last = sliced.strips.values()
    (mark,) = first.marks
    pixels = cv2.imdecode(np.frombuffer(first.jpegs["gate"], np.uint8), 0)
    assert pixels[mark["row"], round(mark["along"] * slices.WIDTH)] > 200 > pixels[:65].max()
    assert (mark["label"], len(last.times), list(last.jpegs)) == ("bus", 25, ["gate"])


def test_a_long_video_keeps_a_bounded_number_of_evenly_spaced_strips(monkeypatch):
    monkeypatch.setattr(slices, "MAX_STRIPS", 6)
    sliced = TimeSlices(10)
    image = picture()
    for index in range(10 + 75 * 21):
        sliced.add(Result(Frame(image, index, index, fps=1), [], [], {}, regions=GATE))
        assert len(sliced.strips) <= 6
    assert [strip.times[0] for strip in sliced.strips.values()] == [10, 310, 610, 910, 1210, 1510]


def test_eval_shows_the_crossings_of_a_video_or_a_folder_without_truth(cli, trained, monkeypatch):
    filmed([picture()] * 20 + [picture((x, 50, x + 10, 60)) for x in range(20, 120, 4)], "", 10)
    Path("c.toml").write_text('[[lines]]\nname = "gate"\nfrom = [70, 0]\nto = [70, 240]\nin = "<east>"')
    flags = "--config", "c.toml", "--report", "r.html"
    lines = cli.json("eval", trained, "filmed.mp4", *flags)["lines"]
    assert [(line["direction_name"], line["counted"], line["true"]) for line in lines] == [
        ("<east>", 1, None),
        ("out", 0, None),
    ]
    page = Path("r.html").read_text()
    assert re.findall(r'class="mark (\w+)', page) == ["in"]
    assert "▲ &lt;east&gt;" in page
    assert "--config" in cli.error("eval", trained, "filmed.mp4", "--report", "r.html")
    Path("03.14").mkdir()
    Path("filmed.mp4").rename("03.14/a.mp4")
    monkeypatch.setattr(footage, "parse_source", lambda folder: video_file(f"{folder}/a.mp4"))
    assert "true" not in cli("eval", trained, "03.14", *flags).out
    Path("03.14.counts.csv").write_text("line,seconds,direction\ngate,3,in\ngate,1,out\n")
    assert cli.json("eval", trained, "03.14", *flags)["crossings"]["missed"] == 1
    assert re.findall(r'class="error (\w+)', Path("r.html").read_text()) == ["missed"]
    Path("03.14/a.gt.txt").write_text("21,1,20,50,10,10,1,1,1\n")
    assert cli.json("eval", trained, "03.14", *flags)["true_boxes"] == 1
    assert re.findall(r'class="mark (\w+)', Path("r.html").read_text()) == ["in"]

import csv
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgecaps
from edgecaps_runtime.counting.counter import RegionCounter
from edgecaps_runtime.counting.lines import Line
from edgecaps_runtime.counting.zones import Regions, Zone
from edgecaps_runtime.types import TrackedObject
from tests.helpers import read_events
from tests.runtime.scenes import filmed, picture

GATE = Line("gate", (100, 0), (100, 100))
PORCH = Zone("porch", np.float32([[200, 0], [300, 0], [300, 100], [200, 100]]))


def follow(path, labels="a", line=GATE, fps=10):
    """The counts of each frame, and of the track's end. A point of the path is x, or x and y."""
    counting = RegionCounter(Regions([PORCH], [line]))
    steps = []
    for index, point in enumerate(path):
        x, y = point if isinstance(point, tuple) else (point, 50)
        box = x - 6, y - 6, x + 6, y + 6
        label = labels[min(index, len(labels) - 1)]
        zones = ("porch",) if PORCH.holds(box) else ()
        found = TrackedObject(1, box, label, 0.9, False, 0, box, None, zones)
        steps.append(counting.update([found], [], index / fps))
    return [*steps, counting.update([], [1], len(path) / fps)]


@pytest.mark.parametrize(
    ("path", "directions"),
    [
        ([80, 95, 110], ["in"]),
        ([120, 80], ["out"]),
        ([80, 120, 80, 120], ["in", "out", "in"]),
        ([80, *[98, 102] * 20, 120], ["in"]),
        ([80, *[98, 102] * 20], ["in"]),  # lost just past the line
        ([70, 90, 99, 101, 99, 97], []),  # lost after it turned back
        ([80, 102, 98, 102, 80], []),
        ([98, 102] * 20, []),
        ([(80, 130), (120, 130)], []),  # past its end
        ([(80, 130), (120, 130), (120, 50), (80, 50)], ["out"]),
        ([(80, 150), (120, 10)], ["in"]),
    ],
)
def test_crossings(path, directions):
    steps = follow(path)
    assert [crossing.direction for step in steps for crossing in step.crossings] == directions
    assert steps[-1].counts["gate"] == {way: {"a": n} if (n := directions.count(way)) else {} for way in ("in", "out")}


@given(st.lists(st.integers(70, 130), max_size=40), st.sampled_from([70, 130]), st.booleans())
def test_in_less_out_is_where_it_ended_whatever_the_path(path, end, is_reversed):
    line = Line("gate", GATE.end, GATE.start) if is_reversed else GATE
    counts = follow([70, *path, end], line=line)[-1].counts["gate"]
    assert counts["in"].get("a", 0) - counts["out"].get("a", 0) == (end > 100) * (-1 if is_reversed else 1)


@pytest.mark.parametrize(("line", "directions"), [((20, 54), []), ((54, 70), ["in"])], ids=["far lane", "near lane"])
def test_a_tall_truck_counts_where_it_stands(line, directions):
    counting = RegionCounter(Regions([], [Line("lane", (100, line[0]), (100, line[1]))]))
    trucks = [TrackedObject(1, box, "a", 1, False, 0, box, None) for box in [(x, 30, x + 40, 66) for x in (40, 120)]]
    assert [one.direction for truck in trucks for one in counting.update([truck], [], 0).crossings] == directions


def test_a_crossing_takes_the_tracks_label_and_final_counts_never_fall():
    steps = follow(range(80, 180, 5), [None] * 6 + ["cat"] * 2 + ["dog"])
    assert [steps[index].counts["gate"]["in"] for index in (5, 7, -1)] == [{"unknown": 1}, {"cat": 1}, {"dog": 1}]
    assert [step.final_counts["gate"]["in"] for step in steps] == [{}] * 20 + [{"dog": 1}]
    assert steps[-1].finished[0].label == "dog"
    assert follow([80, *[120] * 120])[-2].final_counts["gate"]["in"] == {"a": 1}  # it stays, and is not waited for


def test_entries_occupancy_and_time_spent():
    steps = follow([180, *[198, 202] * 5, *[250] * 20, 320, 320, 250])
    assert steps[20].counts["porch"]["occupancy"] == {"a": 1}
    assert steps[-1].counts["porch"] == {"entries": {"a": 2}, "occupancy": {}, "seconds": {"a": 2.593}}
    assert steps[-1].finished[0].zones == {"porch": pytest.approx(2.593, abs=0.001)}


@pytest.mark.parametrize("step", [1, 7, 40, 150, 230])
def test_entries_and_seconds_do_not_depend_on_the_frame_rate(step):
    counts = follow(range(130, 600, step), fps=100 / step)[-1].counts["porch"]
    assert (counts["entries"], counts["seconds"]) == ({"a": 1}, {"a": 1.0})


@given(*[st.tuples(st.integers(-20, 120), st.integers(-20, 120))] * 2)
def test_the_share_of_a_path_in_a_zone_is_that_of_its_points(start, end):
    zone = Zone("u", np.float32([[0, 0], [30, 0], [50, 70], [70, 0], [100, 0], [100, 100], [0, 100]]) + 0.37)
    inside = [zone.holds((x, y, x, y)) for x, y in np.linspace(start, end, 400).tolist()]
    assert zone.share_of(start, end) == pytest.approx(np.mean(inside), abs=0.01)


def cars(count, step=16, size=(320, 240)):
    """Each passes from left to right, by its own length a frame."""
    frames = [picture()] * 10
    for number in range(count):
        frames += [picture((x, 100, x + 16, 110)) for x in range(3 * number, 300, step)] + [picture()] * 3
    return [cv2.resize(frame, size) for frame in frames]


def counted(model, frames, fps, **options):
    with edgecaps.Pipeline(model, threshold=1, **options) as pipeline:
        results = [pipeline.process(frame, index / fps) for index, frame in enumerate(frames)]
        return results, pipeline.finish()[0].counts


@pytest.mark.parametrize("keys", [{}, {"only": True}, {"count_only": True}], ids=str)
@pytest.mark.parametrize("left", [25, 150])
def test_a_zone_that_is_narrower_than_a_cars_step_counts_every_car(trained, keys, left):
    zone = {"name": "drive", "box": [left, 0, left + 6, 240], **keys}
    results, counts = counted(trained, cars(5), 5, zones=[zone])
    assert counts["drive"]["entries"] == {"unknown": 5}
    assert all(found.zones for result in results for found in result.objects) == ("only" in keys)


@pytest.mark.parametrize(("sizes", "keys"), [((320, 160), {}), ((160, 320), {"frame": [320, 240]})])
def test_lines_and_zones_scale_with_the_picture(trained, sizes, keys):
    frames = [frame for width in sizes for frame in cars(3, 6, (width, 3 * width // 4))]
    lines, zones = [{"from": [200, 0], "to": [200, 240], **keys}], [{"box": [220, 90, 260, 120], **keys}]
    counts = counted(trained, frames, 25, lines=lines, zones=zones)[1]
    assert counts["line 1"]["in"] == counts["zone 1"]["entries"] == {"unknown": 6}


@pytest.mark.parametrize(
    "options",
    [
        {"lines": [{"name": "gate", "from": [300, -90], "to": [400, 10]}]},
        {"zones": [{"name": "gate", "box": [0, 250, 99, 300]}]},
        {"detector": "fixed", "box": [[0, 0, 20, 20], [400, 0, 420, 20]]},
    ],
)
def test_what_lies_wholly_outside_the_picture_is_an_error(trained, options):
    with pytest.raises(edgecaps.UserError, match=r"320x240.*frame = \[WIDTH"):
        counted(trained, [picture()], 25, **options)


def test_a_file_that_ends_with_an_object_on_a_line_counts_it_in_every_output(cli, trained):
    filmed([picture()] * 10 + [picture((n, 50, n + 10, 60)) for n in range(20, 68, 2)], "")
    Path("c.toml").write_text(
        "threshold = 1\n[[lines]]\nfrom = [70, 0]\nto = [70, 240]\n[[zones]]\nbox = [0, 0, 99, 99]"
    )
    counts = cli.json("run", trained, "--source", "filmed.mp4", "--config", "c.toml", "--events", "e")["counts"]
    results, events = list(edgecaps.stream(trained, source="filmed.mp4", config="c.toml")), read_events("e")
    assert counts["line 1"]["in"] == counts["zone 1"]["occupancy"] == {"unknown": 1}
    assert results[-1].counts == events[-1]["counts"] == counts
    assert (len(results), len(events), len(events[-1]["crossings"])) == (34, 34, 1)
    assert [change.kind for result in results for change in result.changes] == ["began", "ended"]


CONFIG = """
[[lines]]
name = "=gate;@x"
from = [70, 0]
to = [70, 240]

[[zones]]
name = "porche é"
box = [180, 0, 240, 240]
"""


def test_counts_reach_the_summary_the_events_and_the_table(cli, trained):
    filmed(
        [picture()] * 10 + [picture((n, 50, n + 10, 60), (310 - n, 150, 320 - n, 160)) for n in range(5, 300, 2)],
        "",
        10,
    )
    Path("yard.toml").write_text(CONFIG)
    command = "run", trained, "--source", "filmed.mp4", "--config", "yard.toml", "--threshold", 1, "--append"
    counts = cli.json(*command, "--events", "events", "--tracks", "tracks.csv", "--record", "r.mp4")["counts"]
    assert counts["=gate;@x"] == {"in": {"unknown": 1}, "out": {"unknown": 1}}
    assert counts["porche é"]["entries"] == {"unknown": 2}
    assert counts["porche é"]["seconds"]["unknown"] == pytest.approx(6, abs=0.5)
    events = read_events("events")
    assert events[-1]["counts"] == counts
    assert sorted(crossing["direction"] for event in events for crossing in event["crossings"]) == ["in", "out"]
    assert {tuple(found["zones"]) for event in events for found in event["objects"]} == {(), ("porche é",)}
    assert "1 in (unknown: 1); 1 out" in cli(*command, "--tracks", "tracks.csv").err
    with open("tracks.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 4
    assert {row["crossings"] for row in rows} - {""} == {"'=gate;'@x in", "'=gate;'@x out"}
    assert {row["zones"] for row in rows} - {""} == {"porche é"}


def test_each_camera_counts_for_itself_and_the_summary_adds_them_up(cli, trained):
    filmed([picture()] * 10 + [picture((n, 50, n + 10, 60)) for n in range(40, 120, 3)], "")
    Path("c.toml").write_text(
        '[[lines]]\nfrom = [70, 0]\nto = [70, 240]\n[[lines]]\nfrom = "90,0"\nto = "90,99"\nsource = 1'
    )
    summary = cli.json("run", trained, *["--source", "filmed.mp4"] * 2, "--config", "c.toml", "--threshold", 1)
    assert [list(source["counts"]) for source in summary["sources"]] == [["line 1"], ["line 1", "line 2"]]
    assert [counts["in"] for counts in summary["counts"].values()] == [{"unknown": 2}, {"unknown": 1}]


def test_real_walkers_are_counted_with_the_motion_detector(trained, real_data):
    truth = {50: 20, 70: 32, 90: 29, 110: 34}
    lines = [{"name": x, "from": [x, 0], "to": [x, 116]} for x in truth]
    *_, last = edgecaps.stream(trained, source=real_data / "footage/pets.mp4", lines=lines)
    found = {int(name): sum(sum(own.values()) for own in ways.values()) for name, ways in last.counts.items()}
    assert sum(abs(found[x] - truth[x]) for x in truth) <= 12

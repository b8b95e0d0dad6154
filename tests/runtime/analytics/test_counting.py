import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgecaps
from edgecaps_runtime.analytics.counting import Counting
from edgecaps_runtime.analytics.lines import Line
from edgecaps_runtime.analytics.zones import Regions, Zone
from edgecaps_runtime.types import TrackedObject
from tests.helpers import read_events
from tests.runtime.scenes import filmed, picture

GATE = Line("gate", (100, 0), (100, 100))
PORCH = Zone("porch", np.float32([[200, 0], [300, 0], [300, 100], [200, 100]]))


def follow(path, labels="a", line=GATE, fps=10):
    """The tally of each frame, and of the track's end. A point of the path is x, or x and y."""
    counting, tallies = Counting(Regions([PORCH], [line])), []
    for index, point in enumerate(path):
        x, y = point if isinstance(point, tuple) else (point, 50)
        box, label = (x - 6, y - 6, x + 6, y + 6), labels[min(index, len(labels) - 1)]
        found = TrackedObject(1, box, label, 0.9, False, 0, None, box, None, ("porch",) * PORCH.holds(box))
        tallies.append(counting.update([found], [], index / fps))
    return [*tallies, counting.update([], [1], len(path) / fps)]


@pytest.mark.parametrize(
    ("path", "directions"),
    [
        ([80, 95, 110], ["in"]),
        ([120, 80], ["out"]),
        ([80, 120, 80, 120], ["in", "out", "in"]),
        ([80, *[98, 102] * 20, 120], ["in"]),
        ([80, *[102, 98] * 20], ["in"]),  # lost on the line
        ([80, 102, 98, 102, 80], []),
        ([98, 102] * 20, []),
        ([(80, 130), (120, 130)], []),  # past its end
        ([(80, 130), (120, 130), (120, 50), (80, 50)], ["out"]),
        ([(80, 150), (120, 10)], ["in"]),
    ],
)
def test_crossings(path, directions):
    tallies = follow(path)
    assert [crossing.direction for tally in tallies for crossing in tally.crossings] == directions
    assert tallies[-1].counts["gate"] == {
        way: {"a": n} if (n := directions.count(way)) else {} for way in ("in", "out")
    }


@given(st.lists(st.integers(70, 130), max_size=40), st.sampled_from([70, 130]), st.booleans())
def test_in_less_out_is_where_it_ended_whatever_the_path(path, end, is_reversed):
    line = Line("gate", GATE.end, GATE.start) if is_reversed else GATE
    counts = follow([70, *path, end], line=line)[-1].counts["gate"]
    assert counts["in"].get("a", 0) - counts["out"].get("a", 0) == (end > 100) * (-1 if is_reversed else 1)


def test_a_crossing_takes_the_tracks_best_label_and_final_counts_never_fall():
    tallies = follow(range(80, 180, 5), [None] * 6 + ["cat"] * 2 + ["dog"] * 9 + ["cat", None])
    assert [tallies[index].counts["gate"]["in"] for index in (5, 7, -1)] == [{"unknown": 1}, {"cat": 1}, {"dog": 1}]
    assert [tally.final_counts["gate"]["in"] for tally in tallies] == [{}] * 20 + [{"dog": 1}]
    assert tallies[-1].finished[0].label == "dog"
    assert follow([80, *[120] * 120])[-2].final_counts["gate"]["in"] == {"a": 1}  # it stays, and is not waited for


def test_entries_occupancy_and_time_spent():
    tallies = follow([180, *[198, 202] * 5, *[250] * 20, 320, 320, 250])
    assert tallies[20].counts["porch"]["occupancy"] == {"a": 1}
    assert tallies[-1].counts["porch"] == {"entries": {"a": 2}, "occupancy": {}, "seconds": {"a": 2.0}}
    assert tallies[-1].finished[0].zones == {"porch": pytest.approx(2.0)}


CONFIG = """
[[lines]]
name = "=gate;@x"
from = [70, 0]
to = [70, 240]

[[zones]]
name = "porche é"
box = [180, 0, 240, 240]
"""


@pytest.mark.parametrize(("extra", "tracks"), [("count_only = true", 2), ("", 4)])
def test_counts_reach_the_summary_the_events_and_the_table(cli, trained, extra, tracks):
    """Where only the zone is watched, so is the line, and the tracks are lost in between."""
    filmed(
        [picture()] * 10 + [picture((n, 50, n + 10, 60), (310 - n, 150, 320 - n, 160)) for n in range(5, 300, 2)],
        "",
        10,
    )
    Path("yard.toml").write_text(CONFIG + extra)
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
    assert len(rows) == 2 * tracks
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

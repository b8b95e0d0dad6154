"""Runs, reruns, renames, kills and clock steps, against a model in which each video or camera has one row a second."""

import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import edgecaps
from edgecaps_runtime.counting.lines import Line
from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.history.database import open_for_writing
from edgecaps_runtime.history.pictures import Pictures
from edgecaps_runtime.history.runs import Watched, move_earlier_runs
from edgecaps_runtime.history.selection import Selection
from edgecaps_runtime.history.writer import HistoryWriter
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import Crossing, Frame

NOON, LENGTH, PATH = 1_773_489_600, 4, Path("h.db")


def write(watched, frames):
    database = open_for_writing(PATH)
    database.execute("PRAGMA synchronous = OFF")
    with database:
        move_earlier_runs(database, watched)
    with closing(Selection(HistoryWriter(database, PATH, [watched], Pictures(database, None, 30)), [False])) as sink:
        for frame in frames:
            crossing = Crossing(watched.regions.lines[0].name, "in", frame.index, watched.video or "live")
            sink.write(Result(frame, [], [], {}, crossings=[crossing], regions=watched.regions))


def lines(name):
    return Regions(lines=[Line(name, (0, 0), (0, 9))])


def run_video(video, camera, start, name, seconds):
    frames = [Frame(np.zeros(0), n, n, fps=1, clock=NOON + start + n, is_last=n == LENGTH - 1) for n in range(seconds)]
    write(Watched(camera, True, video, video, NOON + start, lines(name)), frames)


def stored():
    with closing(sqlite3.connect(PATH)) as database:
        rows = database.execute("SELECT camera, round(time - ?), label, name FROM crossings", (NOON,)).fetchall()
    assert sum(row["count"] for row in edgecaps.report(PATH, interval="1d")) == len(rows)
    return rows


PLACES = st.sampled_from(["yard", "gate"]), st.integers(0, 7)
SECONDS = st.sampled_from([1, 2, LENGTH, LENGTH])  # A run of fewer seconds is killed.


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from("abc"), *PLACES, SECONDS), min_size=1, max_size=8))
def test_each_video_has_one_place_and_each_moment_of_a_camera_one_video(runs):
    PATH.unlink(missing_ok=True)
    owners, places = {}, {}
    for video, camera, start, seconds in runs:
        run_video(video, camera, start, "line", seconds)
        had = [moment - places[video] + start for (_, moment), owner in owners.items() if owner == video]
        owners = {place: owner for place, owner in owners.items() if owner != video}
        had = [] if any((camera, moment) in owners for moment in had) else had
        owners = {(camera, moment): video for moment in [*had, *range(start, start + seconds)]} | owners
        places[video] = start
        rows = stored()
        assert max(Counter(row[:2] for row in rows).values()) == 1
        assert {row[:2]: row[2] for row in rows} == owners


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(*PLACES, st.sampled_from(["east", "west"]), SECONDS), min_size=1, max_size=6))
def test_a_video_s_counts_have_its_latest_camera_start_and_name(runs):
    PATH.unlink(missing_ok=True)
    for number, (camera, start, name, seconds) in enumerate(runs, 1):
        run_video("a", camera, start, name, seconds)
        longest = max(run[3] for run in runs[:number])
        assert sorted(stored()) == [(camera, start + n, "a", name) for n in range(longest)]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([0, 0, 0, 40 - NOON, -3600, 86_400]), min_size=1, max_size=8))
def test_a_camera_s_counts_move_with_the_clock_and_take_the_place_of_a_video_s(errors):
    PATH.unlink(missing_ok=True)
    frames = [Frame(np.zeros(0), n, n, fps=1, captured=n, clock=NOON + n, live=True) for n in range(len(errors) + 1)]
    frames = [replace(frame, clock=frame.clock + error) for frame, error in zip(frames, [*errors, 0], strict=True)]
    if not any(errors):
        run_video("a", "yard", 0, "line", min(len(frames), LENGTH))
    write(Watched("yard", True, regions=lines("line")), frames)
    assert sorted(stored()) == [("yard", n, "live", "line") for n in range(len(frames))]
    assert {row["coverage"] for row in edgecaps.report(PATH, interval="1s")} == {1}


def test_counts_from_a_clock_that_was_never_set_do_not_block_the_report():
    for clock in 40, NOON:
        write(Watched("yard", True, regions=lines("line")), [Frame(np.zeros(0), 0, clock=clock, live=True)])
    assert [(row["start"][:4], row["count"]) for row in edgecaps.report(PATH, timezone="UTC") if row["count"]] == [
        ("1970", 1),
        ("2026", 1),
    ]


def test_an_idle_camera_writes_seldom_and_its_coverage_is_exact():
    passed, regions = [], lines("line")
    sink = Selection(type("Kept", (), {"write": staticmethod(passed.append)}), [False])
    for tenth in [*range(1000), *range(2000, 2100)]:
        frame = Frame(np.zeros(0), 0, fps=10, captured=tenth / 10, clock=NOON + tenth / 10, live=True)
        sink.write(Result(frame, [], [], {}, regions=regions))
    assert len(passed) <= 7
    assert round(sum(result.watched for result in passed), 1) == 99.9

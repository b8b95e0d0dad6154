import errno
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

import edgecaps
from edgecaps_runtime.detectors.motion.detector import MotionDetector
from edgecaps_runtime.health import State
from edgecaps_runtime.sinks import queued
from edgecaps_runtime.sinks.events import EventLog
from edgecaps_runtime.sinks.rotation import OutputFiles
from edgecaps_runtime.types import Trouble
from tests.helpers import read_events, wait_for
from tests.runtime.scenes import Kept, Script, filmed, picture, runner_of

LANE = {"name": "lane", "from": [80, 40], "to": [80, 70]}


def ground(seed):
    rng = np.random.default_rng(seed)
    layers = (cv2.resize(rng.normal(0, 14, (160 // step, 160 // step)), (160, 160)) for step in (20, 4))
    return np.dstack([125 + sum(layers)] * 3)


def traffic(cars, top=0, seed=1, gain=1.0):
    """Five seconds for each car, at 10 frames a second, with a sensor's noise."""
    frames, rng = [], np.random.default_rng(top)
    for x in [*[-20] * 12, *range(-12, 178, 5)] * cars:
        image = cv2.rectangle(ground(seed), (x - 8, 50), (x + 7, 59), (30, 30, 170), -1)[top : top + 120]
        frames.append((gain * image + rng.normal(0, 2, (120, 160, 1))).clip(0, 255).astype(np.uint8))
    return frames


def watched(trained, frames, **regions):
    with edgecaps.Pipeline(trained, threshold=1, **regions or {"lines": [LANE]}) as pipeline:
        return [pipeline.process(frame, index / 10) for index, frame in enumerate(frames)]


@pytest.mark.parametrize("trouble", [Trouble.DARK, Trouble.FROZEN, Trouble.MOVED])
def test_a_blind_camera_says_why_and_has_no_coverage_from_the_moment_that_it_went_blind(cli, trained, trouble):
    before = traffic(2)
    blind = {
        Trouble.DARK: [cv2.putText(0 * before[0], str(n // 10), (2, 10), 0, 0.3, (255,) * 3) for n in range(100)],
        Trouble.FROZEN: before[-1:] * 100,
        Trouble.MOVED: traffic(2, seed=2),
    }[trouble]
    filmed(before + blind + traffic(3), "-crf 14", fps=10)
    Path("c.toml").write_text('[[lines]]\nname = "lane"\nfrom = [80, 40]\nto = [80, 70]')
    flags = "--config", "c.toml", "--start", "2026-03-14T08:00Z", "--history", "h.db", "--events", "e"
    cli("run", trained, "--source", "filmed.mp4", *flags)
    troubles = [event.get("trouble") for event in read_events("e")]
    assert (set(troubles[:100]), set(troubles[160:200]), set(troubles[250:])) == ({None}, {trouble}, {None})
    coverage = list({row["start"]: row["coverage"] for row in edgecaps.report("h.db", interval="5s")}.values())
    # The codec goes on refining a frozen picture for a second or two.
    np.testing.assert_allclose(coverage, [1, 1, 0.2, 0, 0.8, 1, 1], atol=0.21)


def test_a_quiet_dim_yard_and_a_meter_that_never_changes_are_healthy(trained):
    assert not any(result.trouble for result in watched(trained, traffic(1, gain=0.12)[:12] * 25))
    meter = cv2.putText(np.zeros((120, 160, 3), np.uint8), "42", (40, 80), 0, 1.5, (255,) * 3, 3)
    zone = {"name": "gas", "box": [30, 30, 130, 100], "reading": True}
    assert not any(result.trouble for result in watched(trained, [meter] * 150, zones=[zone]))


def test_lines_follow_a_knock(trained):
    results = watched(trained, traffic(3) + traffic(3, top=30))
    assert results[-1].counts["lane"] == {"in": {"unknown": 6}, "out": {}}
    np.testing.assert_allclose(results[-1].shift, (0, -30), atol=1)
    assert results[-1].trouble is None


def test_the_tracks_of_a_camera_that_stops_end_at_its_last_frame(monkeypatch):
    monkeypatch.setattr("edgecaps_runtime.camera.MAX_GAP_SECONDS", 0.5)
    frames = [picture()] * 8 + [picture((20 + 2 * n, 50, 30 + 2 * n, 60)) for n in range(15)]
    runner = runner_of([Script(frames, live=True, pause=0.03)], MotionDetector)
    closing_result = next(result for result in runner.results() if result.closing)
    assert ([change.kind for change in closing_result.changes], closing_result.frame.index) == (["ended"], 22)
    assert runner.health.of_camera(0) == State.DOWN


def test_an_output_that_fails_for_a_while_is_unhealthy_and_then_has_every_result(monkeypatch):
    monkeypatch.setattr(queued, "RETRY_SECONDS", 0.01)
    log, is_full = EventLog(OutputFiles(Path("e"))), threading.Event()

    def write(result, write=log.write):
        if is_full.is_set():
            raise OSError(errno.ENOSPC, "No space left on device")
        write(result)

    def fill_and_clear(result):
        if result.frame.index == 3:
            is_full.set()
        if result.frame.index == 8:
            wait_for(lambda: runner.health.output_problems() == ["e: cannot write (No space left on device)"])
            is_full.clear()

    log.write, runner = write, runner_of([Script([picture()] * 12)], MotionDetector)
    with closing(runner.queued(log, "e")) as sink:
        runner.run([Kept(fill_and_clear), sink])
    assert ([event["frame"] for event in read_events("e")], runner.health.problems()) == (list(range(12)), [])


def test_a_history_that_is_locked_for_longer_than_sqlite_waits_loses_nothing(cli, trained, monkeypatch):
    monkeypatch.setattr("edgecaps_runtime.history.database.BUSY_SECONDS", 0.1)
    filmed(traffic(3), "-crf 14", fps=10)
    Path("c.toml").write_text('[[lines]]\nname = "lane"\nfrom = [80, 40]\nto = [80, 70]')

    def lock(log, result, write=EventLog.write):
        if result.frame.index == 0:
            with closing(sqlite3.connect("h.db")) as database:
                database.execute("BEGIN IMMEDIATE")
                time.sleep(1.5)
        write(log, result)

    monkeypatch.setattr(EventLog, "write", lock)
    said = cli("run", trained, "--source", "filmed.mp4", "--config", "c.toml", "--history", "h.db", "--events", "e").err
    assert "h.db is written again" in said
    assert sum(row["count"] for row in edgecaps.report("h.db")) == 3


def test_no_real_camera_is_dark_frozen_or_moved(real_data):
    for name in "train_door", "night_road", "campus":
        video = real_data / f"cameras/{name}.mp4"
        with edgecaps.Pipeline(classes=["car"], config=video.with_suffix(".toml")) as pipeline:
            capture = cv2.VideoCapture(str(video))
            for index, image in enumerate(iter(lambda capture=capture: capture.read()[1:], None)):
                if image[0] is None:
                    break
                result = pipeline.process(image[0], index / 25, [])
                assert (result.trouble, result.shift) == (None, (0, 0))

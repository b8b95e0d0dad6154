"""A soak test of whether memory and time per frame stay flat, with the page, saved crops and file rotation on."""

import itertools
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import cv2
import psutil
import typer

from benchmarks.composites import Composite, cast, frames
from benchmarks.tables import print_table
from edgecaps.commands.process import prepare_opencv
from edgecaps.data.load import load_data
from edgecaps.live.cameras import build_pipeline
from edgecaps.live.models import Models
from edgecaps.live.running import watch
from edgecaps.options.cameras import CameraTable, RunOptions
from edgecaps_runtime.result import Result
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sources import Decoded
from edgecaps_runtime.sources.feeds import Feed
from edgecaps_runtime.types import Size

MOG2_INTERVAL = 10  # frames


class Endless:
    """A source that repeats a composite video forever."""

    name, live, fps = "endless", False, 30.0

    def open(self) -> None:
        composite = Composite(Size(240, 136), frames=240, objects=2)
        self._frames = itertools.cycle(list(frames(cast(load_data("digits", "test").samples, composite), composite)))

    def read(self) -> Decoded:
        return Decoded(next(self._frames).copy())

    def close(self) -> None:
        del self._frames


class Reading(NamedTuple):
    frames: int
    seconds: float
    mog2_seconds: float
    memory: int


class Gauge:
    """A sink that samples the CPU time and the memory.

    A machine's speed drifts over a long run. So plain MOG2, whose work is constant, is timed alongside the loop as a
    reference.
    """

    def __init__(self, every: int, feed: Feed) -> None:
        self._feed = feed
        self.readings: list[Reading] = []
        self._every, self._mog2, self._mog2_seconds = every, cv2.createBackgroundSubtractorMOG2(), 0.0

    def write(self, result: Result) -> None:
        if result.closing:
            return
        self._feed.is_paced = False  # The live page would play the video at its own speed, for nine hours.
        done = result.frame.index + 1
        if done % MOG2_INTERVAL == 0:
            began = time.thread_time()
            self._mog2.apply(result.frame.image)
            self._mog2_seconds += time.thread_time() - began
        if done == 1 or done % self._every == 0:
            seconds, memory = time.process_time() - self._mog2_seconds, psutil.Process().memory_info().rss
            self.readings.append(Reading(done, seconds, self._mog2_seconds, memory))

    def close(self) -> None:
        """Does nothing, since the readings are printed after the run."""


def row(before: Reading, now: Reading) -> list[str]:
    count = now.frames - before.frames
    loop = 1000 * (now.seconds - before.seconds) / count
    mog2 = 1000 * (now.mog2_seconds - before.mog2_seconds) / count * MOG2_INTERVAL
    return [f"{now.frames:,}", f"{loop:.2f}", f"{mog2:.3f}", f"{loop / mog2:.2f}x", f"{now.memory / 2**20:.1f}"]


def main(model: Path, length: int = 1_000_000) -> None:
    prepare_opencv()
    models = Models.of(model, "auto")
    runner = Runner([Endless()], build_pipeline([CameraTable(source=Endless.name)], models))
    gauge = Gauge(length // 5, runner.stats.feeds[0])
    with tempfile.TemporaryDirectory() as folder:
        files = {"events": f"{folder}/events.jsonl", "record": f"{folder}/video.mp4", "save_crops": f"{folder}/crops"}
        options = RunOptions.parse(**files, rotate_minutes=5, max_disk_mb=100, serve="0")
        tracks = watch(runner, options, [gauge], length).tracks
    rows = [row(*pair) for pair in itertools.pairwise(gauge.readings)]
    print_table(f"{tracks:,} tracks", ["frames", "processor ms a frame", "MOG2's", "ratio", "MB"], rows)


if __name__ == "__main__":
    typer.run(main)

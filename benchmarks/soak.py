"""Whether memory and time a frame stay flat over a long run, with the page, saved crops and rotating outputs on."""

import itertools
import tempfile
import time
from pathlib import Path

import psutil
import typer

from benchmarks.tables import print_table
from edgecaps.api.cameras import build_pipeline
from edgecaps.api.models import Models
from edgecaps.api.run import queued, watch
from edgecaps.cli.process import prepare_opencv
from edgecaps.config.live import CameraTable, OutputOptions
from edgecaps.data.load import load_data
from edgecaps.demo.scene import Scene, cast, frames
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sinks.crops import CropFolder, TrackCrops
from edgecaps_runtime.sources import Decoded
from edgecaps_runtime.types import Result, Size


class Endless:
    """A composite, round and round."""

    name, live, fps = "endless", False, 30.0

    def open(self) -> None:
        scene = Scene(Size(240, 136), frames=240, objects=2)
        self._frames = itertools.cycle(list(frames(cast(load_data("digits", "test").samples, scene), scene)))

    def read(self) -> Decoded:
        return Decoded(next(self._frames).copy())

    def close(self) -> None:
        del self._frames


class Gauge:
    def __init__(self, every: int) -> None:
        self.readings: list[tuple[int, float, int]] = []
        self._every = every

    def write(self, result: Result) -> None:
        done = result.frame.index + 1
        if (done == 1 or done % self._every == 0) and not result.closing:
            self.readings.append((done, time.process_time(), psutil.Process().memory_info().rss))

    def close(self) -> None:
        """Its readings are printed afterwards."""


def main(model: Path, length: int = 1_000_000) -> None:
    prepare_opencv()
    models, gauge = Models.of(model, "auto"), Gauge(length // 5)
    runner = Runner([Endless()], build_pipeline([CameraTable(source=Endless.name)], models))
    with tempfile.TemporaryDirectory() as folder:
        crops = TrackCrops(CropFolder(Path(folder), models.recognizer.info.framing, 500), runner.pipeline.setups)
        outputs = OutputOptions(
            events=f"{folder}/events.jsonl", record=f"{folder}/video.mp4", rotate_minutes=5, max_disk_mb=100, serve="0"
        )
        tracks = watch(runner, outputs, [queued(runner, crops, "crops", needs_picture=True), gauge], length).tracks
    rows = [
        [f"{done:,}", f"{1000 * (now - then) / (done - before):.2f}", f"{memory / 2**20:.1f}"]
        for (before, then, _), (done, now, memory) in itertools.pairwise(gauge.readings)
    ]
    print_table(f"{tracks:,} tracks", ["frames", "processor ms a frame", "MB"], rows)


if __name__ == "__main__":
    typer.run(main)

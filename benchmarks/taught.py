"""The processor time of taught models on real cameras, beside the YOLO loop's and that of decoding alone."""

import resource
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.counts import Camera, cameras_in
from benchmarks.tables import Ratio
from benchmarks.timing import on_one_core, side_by_side

CAMERAS = "motorway", "promenade", "junction"
ROUNDS = 3


def against_yolo(data: Path, work: Path) -> Iterator[Ratio]:
    """Both sides are whole commands, with their start."""
    our_total = yolo_total = 0.0
    for camera in cameras_in(data, work):
        if camera.name in CAMERAS:
            config = camera.video.with_suffix(".toml")
            loop = partial(_python, "benchmarks.yolo_loop", camera.yolo, camera.video, config, *camera.classes)
            ours, yolo = _seconds(partial(_run, camera, camera.video), loop)
            our_total += ours
            yolo_total += yolo
            yield Ratio(camera.name, "the YOLO loop", yolo, ours)
    yield Ratio("all three", "the YOLO loop", yolo_total, our_total)


def against_decoding(data: Path, work: Path) -> Ratio:
    """The motorway is enlarged to 1080p. Our start is taken off, and decoding includes the conversion to BGR."""
    camera = Camera(data / "cameras/motorway.mp4", work)
    video = work / "motorway-1080p.mp4"
    if not video.exists():
        _ffmpeg("-i", camera.video, "-an", "-vf", "scale=1920:1080", "-b:v", "8M", "-preset", "veryfast", video)
    run = partial(_run, camera, video)
    decode = partial(_ffmpeg, "-threads", 1, "-i", video, "-pix_fmt", "bgr24", "-f", "null", "-")
    ours, start, decoding = _seconds(run, partial(run, "--max-frames", 2), decode)
    return Ratio("motorway at 1080p", "decoding alone", decoding, ours - start)


def _run(camera: Camera, video: Path, *flags: object) -> None:
    config = camera.video.with_suffix(".toml")
    _python("edgecaps", "run", camera.taught(), "--source", video, "--config", config, "--json", *flags)


def _python(module: str, *arguments: object) -> None:
    subprocess.run([sys.executable, "-m", module, *map(str, arguments)], check=True, capture_output=True)


def _ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], check=True)


def _seconds(*commands: Callable[[], None]) -> list[float]:
    with on_one_core():
        return side_by_side(*commands, rounds=ROUNDS, clock=_children_seconds)


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime

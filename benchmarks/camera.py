"""The speed, memory and accuracy of the camera loop, on real footage and on composites. Needs ffmpeg."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import psutil

import edgecaps
from benchmarks.baselines import decode_only, frames_of, plain_loop
from benchmarks.composites import FPS, Actor, Composite, cast, frames, last_labels
from benchmarks.tables import Ratio, points
from benchmarks.timing import on_one_core, side_by_side
from edgecaps.data.dataset import Sample
from edgecaps.live.models import Models
from edgecaps.live.running import build_runner, watch
from edgecaps.options.cameras import PipelineOptions, RunOptions
from edgecaps_runtime.types import Size

HD, FULL_HD = Size(1280, 720), Size(1920, 1080)


def composite(samples: list[Sample], work: Path, size: Size, objects: int, length: int) -> tuple[Path, list[Actor]]:
    """Writes a composite video, and returns its path and its objects.

    The video is H.264, as cameras send it, because decoding is part of what is measured.
    """
    composite, path = (
        Composite(size, length, objects, (10, 16), as_ink=False),
        work / f"composite-of-{objects}-{size}.mp4",
    )
    actors = cast(samples, composite)
    raw = f"-f rawvideo -pixel_format bgr24 -video_size {size} -framerate {FPS} -i pipe:"
    h264 = "-codec libx264 -preset veryfast -crf 20 -bf 0 -g 30 -pix_fmt yuv420p"
    with subprocess.Popen(
        ["ffmpeg", "-y", "-loglevel", "error", *raw.split(), *h264.split(), path], stdin=subprocess.PIPE
    ) as encoder:
        encoder.stdin.writelines(frame.tobytes() for frame in frames(actors, composite))
    return path, actors


def our_loop(model: Path, video: Path, events: Path) -> None:
    with Models.of(model, "onnxruntime") as models:
        watch(build_runner(PipelineOptions(source=[str(video)], threshold=0), models), RunOptions(events=events))


def race(model: Path, video: Path, work: Path) -> list[str]:
    """Returns a row with the CPU time per frame of edgecaps, of the plain loop and of decoding alone.

    The last cell is the plain loop's time divided by that of edgecaps.
    """
    length, (height, width) = decode_only(video), next(frames_of(video)).shape[:2]
    loops = (partial(loop, model, video, work / "events.jsonl") for loop in (our_loop, plain_loop))
    with on_one_core() as clock:
        ours, plain, _ = times = side_by_side(*loops, partial(decode_only, video), rounds=3, clock=clock)
    return [f"{video.name}, {width}x{height}", *(f"{1000 * own / length:.3g}" for own in times), f"{plain / ours:.1f}"]


def accuracy(model: Path, video: Path, actors: list[Actor]) -> list[str]:
    """Returns the share of objects whose last label is right: as clean images, in edgecaps and in the plain loop."""
    ours, theirs = video.with_suffix(".ours.jsonl"), video.with_suffix(".plain.jsonl")
    our_loop(model, video, ours)
    plain_loop(model, video, theirs)
    clean = [found.label for found in edgecaps.Recognizer(model).predict(actor.sample.read() for actor in actors)]
    return [
        points(statistics.fmean(label == actor.sample.label for label, actor in zip(labels, actors, strict=True)))
        for labels in (clean, last_labels(ours, actors), last_labels(theirs, actors))
    ]


def crowds(model: Path, samples: list[Sample], work: Path) -> Iterator[Ratio | list[str]]:
    length = 240
    videos = [composite(samples, work, FULL_HD, objects, length)[0] for objects in (20, 200)]
    loops = (partial(our_loop, model, video, Path(os.devnull)) for video in videos)
    with on_one_core() as clock:
        few, many = side_by_side(*loops, rounds=3, clock=clock)
    yield Ratio("A frame with 200 objects, 1080p", "with 20", few / length, many / length)
    waits, peaks = zip(*(_start_and_memory(model, videos[0]) for _ in range(3)), strict=True)
    yield ["From starting `edgecaps run` on 1080p to its first result", f"{statistics.median(waits):.2f} s"]
    yield ["Its peak memory", f"{max(peaks) / 2**20:.0f} MB"]


def _start_and_memory(model: Path, video: Path) -> tuple[float, int]:
    command = [sys.executable, "-m", "edgecaps", "run", model, "--source", video, "--events", "-"]
    start = time.perf_counter()
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        json.loads(process.stdout.readline())
        return time.perf_counter() - start, max(process.memory_info().rss for _ in process.stdout)

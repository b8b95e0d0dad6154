"""The table of docs/accuracy.md on meter readings."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
import typer

import edgecaps
from benchmarks.accuracy import RANGE, Bench
from benchmarks.tables import print_table
from edgecaps_runtime.formats.video_writer import VideoWriter
from edgecaps_runtime.types import Size

FIRST_VALUE, CHANGES, PLACES, FRAMES_PER_VALUE, FILMS = 12_300, 200, 5, 30, 5


def film_counter(digits: Path, video: Path, size: Size, seed: int) -> list[list[int]]:
    """Writes a video of a rising counter, and returns the boxes of its digits.

    Each digit position gets a new photo whenever its digit changes.
    """
    arrays, photos, rng = np.load(digits), defaultdict(list), np.random.default_rng(seed)
    for image, label in zip(arrays["images"], arrays["labels"], strict=True):
        photos[str(arrays["classes"][label])].append(cv2.resize(image[..., ::-1], size, interpolation=cv2.INTER_AREA))
    boxes = [
        [30 + n * (size.width + 3), 41, 30 + n * (size.width + 3) + size.width, 41 + size.height] for n in range(PLACES)
    ]
    picture, writer, shown = np.full((120, 192, 3), 110.0), VideoWriter(video, 30, Size(192, 120)), " " * PLACES
    for step in range(CHANGES + 1):
        for (x1, y1, x2, y2), before, digit in zip(boxes, shown, str(FIRST_VALUE + step), strict=True):
            if digit != before:
                picture[y1:y2, x1:x2] = photos[digit][rng.integers(len(photos[digit]))]
        shown = str(FIRST_VALUE + step)
        for frame in range(step * FRAMES_PER_VALUE, (step + 1) * FRAMES_PER_VALUE):
            writer.write((picture + rng.normal(0, 2, picture.shape)).clip(0, 255).astype(np.uint8), frame / 30)
    writer.close()
    return boxes


def read_counter(run: Path, video: Path, boxes: list[list[int]], **rules: Any) -> tuple[int, int]:
    """Returns the number of wrong values that were published, and the number of distinct right values.

    A value is right if the counter showed it in the same step or in the step before.
    """
    zone = {"name": "meter", "box": [0, 0, 192, 120], "reading": True, **rules}
    results = edgecaps.stream(run, source=video, detector="fixed", box=boxes, zones=[zone])
    published = [next(same) for value, same in itertools.groupby(results, lambda own: own.values["meter"]) if value]
    lags = [FIRST_VALUE + own.frame.index // FRAMES_PER_VALUE - own.values["meter"] for own in published]
    right = {own.values["meter"] for own, lag in zip(published, lags, strict=True) if lag in (0, 1)}
    return sum(lag not in (0, 1) for lag in lags), len(right)


def readings(bench: Bench) -> Iterator[list[object]]:
    """Yields the rows of the readings table.

    Each row covers several videos, since a single photo fills the hundreds digit for half of each video.
    """
    for size in Size(20, 32), Size(10, 16):
        videos = [bench.work / f"counter{seed}.mp4" for seed in range(FILMS)]
        films = {video: film_counter(bench.file("meter", "test"), video, size, n) for n, video in enumerate(videos)}
        for split, rules in ("test", {}), ("train", {}), ("train", {"only_rises": True, "max_rate": 2}):
            run = bench.train(bench.file("meter", split), RANGE)
            false, right = np.sum([read_counter(run, video, boxes, **rules) for video, boxes in films.items()], axis=0)
            yield [size, f"meter_{split}", ", ".join(rules), false, f"{right / (FILMS * (CHANGES + 1)):.1%}"]


def main(
    data: Annotated[Path, typer.Argument(help="A folder with meter_train.npz and meter_test.npz.")],
    work: Path = Path("benchmarks/work"),
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    print_table(
        "Readings",
        ["digits", "trained on", "rules", "false values", "values published"],
        readings(Bench(data, work)),
    )


if __name__ == "__main__":
    typer.run(main)

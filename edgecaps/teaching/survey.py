"""A first look at the videos with the motion detector, which decides the frames that the teacher is shown."""

import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgecaps.data.footage.frames import is_at_training_rate
from edgecaps.data.scenes.pseudo_labels import TRAVEL
from edgecaps.progress import spinner
from edgecaps.teaching.videos import Video
from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.detectors.motion.detector import MotionDetector
from edgecaps_runtime.imaging.boxes import centres, longer_sides
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.pipeline import Pipeline
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import Array

GRID = 128  # The map of paths has so many cells each way, whatever the frame's size.
EMPTY_WEIGHT = 0.05  # This is an empty frame's weight, where one with a moving object weighs about 1.
CLOSEST = 0.3  # Two frames that are fewer seconds apart would get nearly the same answer.


@dataclass(frozen=True)
class Survey:
    video: Video
    chosen: list[int]  # the numbers of the frames that the teacher is shown
    paths: Array  # [GRID, GRID]: the longer side of the smallest object that was seen to travel through each cell


def survey(videos: Sequence[Video], last: int | None, count: int) -> list[Survey]:
    """Spreads `count` frames over all videos, more densely where more moves."""
    watched = [_watch(video, last) for video in videos]
    weights = np.concatenate([rows[:, 2] for rows, _ in watched])
    is_due = np.diff((count * weights.cumsum() / weights.sum() + 0.5).astype(int), prepend=0) > 0
    of_each = np.split(is_due, np.cumsum([len(rows) for rows, _ in watched])[:-1])
    return [
        Survey(video, _apart(rows[due]), paths)
        for video, (rows, paths), due in zip(videos, watched, of_each, strict=True)
    ]


def _watch(video: Video, last: int | None) -> tuple[Array, Array]:
    """Each frame's number, time and weight [N, 3], and the paths."""
    pipeline, rows, paths = Pipeline([CameraSetup(MotionDetector())]), array("d"), _Paths()
    with spinner(f"Finding what moves in {video.path.name}") as show:
        for frame in filter(is_at_training_rate, video.frames(last)):
            (result,) = pipeline.process([frame])
            # The square root stops busy periods from using up the frames that quiet ones need.
            rows.extend((frame.index, frame.time, EMPTY_WEIGHT + len(result.objects) ** 0.5))
            paths.add(result)
            show(f"{frame.time:.0f} seconds")
    return np.array(rows).reshape(-1, 3), paths.sides


class _Paths:
    def __init__(self) -> None:
        self.sides = np.full((GRID, GRID), np.inf, np.float32)
        self._starts: dict[int, Array] = {}

    def add(self, result: Result) -> None:
        """A track only marks a path once it has moved TRAVEL times its size, since until then it may be a leaf."""
        boxes = np.array([found.box for found in result.objects], float).reshape(-1, 4)
        cells = (GRID * boxes / (size_of(result.frame.image) * 2)).astype(int).tolist()
        for found, middle, side, cell in zip(result.objects, centres(boxes), longer_sides(boxes), cells, strict=True):
            if math.dist(middle, self._starts.setdefault(found.track, middle)) >= TRAVEL * side:
                covered = self.sides[cell[1] : cell[3] + 1, cell[0] : cell[2] + 1]
                np.minimum(covered, side, out=covered)
        for kind, found in result.changes:
            if kind == "ended":
                self._starts.pop(found.track, None)


def _apart(rows: Array) -> list[int]:
    """The numbers of those frames that do not follow another too closely."""
    chosen, previous = [], -np.inf
    for index, time, _ in rows.tolist():
        if time - previous >= CLOSEST - 1e-3:
            chosen.append(int(index))
            previous = time
    return chosen

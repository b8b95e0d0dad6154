"""A first pass over the videos with the motion detector, which chooses the frames that the teacher is shown."""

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

# The map of paths has this many rows and columns, whatever the frame's size.
GRID = 128
# This is the sampling weight of an empty frame. A frame with one moving object weighs about 1.
EMPTY_WEIGHT = 0.05
# Chosen frames are at least this many seconds apart, since closer frames would get nearly the same answer.
MIN_GAP_SECONDS = 0.3


@dataclass(frozen=True)
class Survey:
    video: Video
    # These are the indices of the frames that the teacher is shown.
    chosen: list[int]
    # Each cell of this [GRID, GRID] map holds the longer side of the smallest object that travelled through it.
    paths: Array


def survey(videos: Sequence[Video], last: int | None, count: int) -> list[Survey]:
    """Spreads `count` frames over all videos, more densely where more objects move."""
    watched = [_watch(video, last) for video in videos]
    weights = np.concatenate([rows[:, 2] for rows, _ in watched])
    is_due = np.diff((count * weights.cumsum() / weights.sum() + 0.5).astype(int), prepend=0) > 0
    of_each = np.split(is_due, np.cumsum([len(rows) for rows, _ in watched])[:-1])
    return [
        Survey(video, _apart(rows[due]), paths)
        for video, (rows, paths), due in zip(videos, watched, of_each, strict=True)
    ]


def _watch(video: Video, last: int | None) -> tuple[Array, Array]:
    """Returns each frame's index, time and sampling weight as an [N, 3] array, and the map of paths."""
    pipeline, rows, paths = Pipeline([CameraSetup(MotionDetector())]), array("d"), _Paths()
    with spinner(f"Finding what moves in {video.path.name}") as show:
        for frame in filter(is_at_training_rate, video.frames(last)):
            (result,) = pipeline.process([frame])
            # The square root limits the weight of busy periods, so that frames are chosen from quiet periods too.
            rows.extend((frame.index, frame.time, EMPTY_WEIGHT + len(result.objects) ** 0.5))
            paths.add(result)
            show(f"{frame.time:.0f} seconds")
    return np.array(rows).reshape(-1, 3), paths.sides


class _Paths:
    def __init__(self) -> None:
        self.sides = np.full((GRID, GRID), np.inf, np.float32)
        self._starts: dict[int, Array] = {}

    def add(self, result: Result) -> None:
        """Marks the cells that the tracks cover.

        A track marks cells only once it has moved TRAVEL times its size, since until then it may be a leaf that sways
        in the wind.
        """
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
    """Returns the indices of the frames, without any that follow the last kept frame too closely."""
    chosen, previous = [], -np.inf
    for index, time, _ in rows.tolist():
        if time - previous >= MIN_GAP_SECONDS - 1e-3:
            chosen.append(int(index))
            previous = time
    return chosen

"""Boxes with no truth: the motion detector's cleanest tracks are the examples, and what is doubtful is ignored."""

from collections import Counter, defaultdict

import cv2
import numpy as np
from scipy.ndimage import median_filter

from edgecaps.data.scenes.rejects import Rejects
from edgecaps.data.scenes.scene import Scene, paint
from edgecaps_runtime.detectors.learned.model import CHANGED
from edgecaps_runtime.imaging.boxes import centres, sizes
from edgecaps_runtime.result import Result
from edgecaps_runtime.scene.pixels import difference
from edgecaps_runtime.types import Array, Size

TRAVEL, MIN_FRAMES = 1.0, 5  # sizes that a track must go, and frames in which it must be seen
STEADY, STEADY_FRAMES = 1.35, 9  # the factor by which a box may differ from those of so many frames around it
UNUSUAL, LEAST_SPREAD = 2.5, 0.12  # deviations from the usual size at its height in the picture; of the logarithm
_HALO = np.ones((5, 5), np.uint8)


class PseudoLabels:
    """Of one video. `add` every frame's result, `finish`, and then `label` its scenes."""

    def __init__(self, rejects: Rejects | None = None) -> None:
        self._rejects, self._votes = rejects, Counter[int]()  # over 0 for a track that is mostly like a rejected one
        self.tracks = 0  # that gave examples
        self._rows: list[tuple[float, ...]] = []  # frame, track, whether it was seen alone, and the box
        self._size = Size(0, 0)

    def add(self, result: Result) -> None:
        height, width = result.frame.image.shape[:2]
        self._size = Size(max(width, self._size.width), max(height, self._size.height))
        self._rows += [
            (result.frame.index, found.track, not found.predicted, *found.inner_box) for found in result.objects
        ]
        for found in result.objects:
            if self._rejects and not found.predicted:
                self._votes[found.track] += 1 if self._rejects.hold(result.frame, found.inner_box) else -1

    def finish(self) -> None:
        rows = np.array(self._rows, float).reshape(-1, 7)
        self._frames, ids, is_seen, self._boxes = rows[:, 0], rows[:, 1], rows[:, 2] > 0, rows[:, 3:]
        self._has_travelled, is_steady = np.zeros(len(rows), bool), np.zeros(len(rows), bool)
        by_track = defaultdict(list)
        for row, track in enumerate(ids.tolist()):
            by_track[track].append(row)
        for own in by_track.values():
            boxes = self._boxes[own]
            way, size = np.ptp(centres(boxes), axis=0), np.sqrt(np.median(sizes(boxes), axis=0).prod())
            self._has_travelled[own] = is_seen[own].sum() >= MIN_FRAMES and np.hypot(*way) >= TRAVEL * size
            sides = _log_sides(boxes)
            is_steady[own] = (
                np.abs(sides - median_filter(sides, (STEADY_FRAMES, 1), mode="nearest")) < np.log(STEADY)
            ).all(axis=1)
        self._is_rejected = np.isin(ids, list(+self._votes))
        self._has_travelled &= ~self._is_rejected
        is_clean = self._has_travelled & is_seen & is_steady
        self._is_example = is_clean & _is_usual(self._boxes, is_clean, self._size)
        self.tracks = len(np.unique(ids[self._is_example]))
        self._paths = np.zeros(self._size[::-1], bool)
        paint(self._paths, self._boxes[self._has_travelled], True)

    def label(self, scene: Scene) -> None:
        """What changes where objects travel may be one that was missed. What changes elsewhere is leaves or water."""
        here = self._frames == scene.origin[1]
        scene.label(self._boxes[here & self._is_example], self._boxes[here & ~self._is_example & self._has_travelled])
        ignore_unexplained(scene, self._paths, self._boxes[here & (self._is_example | self._is_rejected)])


def ignore_unexplained(scene: Scene, paths: Array, known: Array) -> None:
    """Ignores what has changed on the `paths` [H, W], outside the `known` boxes. Both are in the frame's pixels."""
    changed = cv2.dilate((difference(*scene.pictures[:2]) > 2 * CHANGED).view(np.uint8), _HALO) > 0
    paint(changed, np.add(scene.placed(known), (-2, -2, 2, 2)), False)
    x1, y1, x2, y2 = scene.tile
    scene.ignored |= changed & paths[:: scene.scale, :: scene.scale][y1:y2, x1:x2]


def _log_sides(boxes: Array) -> Array:
    return np.asarray(np.log(sizes(boxes) + 2))  # a pixel more or less is no news of a tiny box


def _is_usual(boxes: Array, is_clean: Array, frame: Size) -> Array:
    """Two walkers who come in side by side are one clean blob, but a wide one. The frame's edge may cut any."""
    is_cut = ((boxes[:, :2] <= 1) | (boxes[:, 2:] >= np.subtract(frame, 2))).any(axis=1)
    fitted = known = is_clean & ~is_cut
    if known.sum() < MIN_FRAMES:
        return is_clean
    heights, sides = np.column_stack([centres(boxes)[:, 1], np.ones(len(boxes))]), _log_sides(boxes)
    for _ in range(3):
        errors = sides - heights @ np.linalg.lstsq(heights[fitted], sides[fitted], rcond=None)[0]
        errors -= np.median(errors[known], axis=0)
        errors /= np.maximum(1.48 * np.median(np.abs(errors[known]), axis=0), LEAST_SPREAD)
        fitted = known & (np.abs(errors) < UNUSUAL).all(axis=1)
    return np.asarray(fitted | (is_cut & (errors < UNUSUAL).all(axis=1)))

"""Pseudo-labels for video without ground truth.

The training examples are the motion detector's boxes that have a steady, usual size and belong to a track that travels.
The other boxes of those tracks are left out of the loss.
"""

from collections import Counter, defaultdict

import cv2
import numpy as np
from scipy.ndimage import median_filter

from edgecaps.data.tiles.rejects import Rejects
from edgecaps.data.tiles.tile import Tile, paint
from edgecaps_runtime.background.pixels import difference
from edgecaps_runtime.detectors.learned.model import CHANGED
from edgecaps_runtime.imaging.boxes import centres, sizes
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import Array, Size

# A track gives examples only if it moves TRAVEL times its own size and is seen in at least MIN_FRAMES frames.
TRAVEL, MIN_FRAMES = 1.0, 5
# A box is steady if its sides are within a factor of MAX_SIZE_RATIO of their median over MEDIAN_FRAMES frames.
MAX_SIZE_RATIO, MEDIAN_FRAMES = 1.35, 9
# A box is an outlier if its log size is at least MAX_DEVIATIONS standard deviations from the usual size at its vertical
# position in the picture. The standard deviation is taken to be at least MIN_LOG_SPREAD.
MAX_DEVIATIONS, MIN_LOG_SPREAD = 2.5, 0.12
_DILATION_KERNEL = np.ones((5, 5), np.uint8)


class PseudoLabels:
    """The pseudo-labels of one video.

    Call `add` with every frame's result, then `finish`, and then `label` with each scene.
    """

    def __init__(self, rejects: Rejects | None = None) -> None:
        # A track's vote total is positive if the track mostly resembles crops that the user rejected.
        self._rejects, self._votes = rejects, Counter[int]()
        # This is the number of tracks that gave examples.
        self.tracks = 0
        # A row holds the frame index, the track id, whether the box was detected (not just predicted), and the box.
        self._rows: list[tuple[float, ...]] = []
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
                np.abs(sides - median_filter(sides, (MEDIAN_FRAMES, 1), mode="nearest")) < np.log(MAX_SIZE_RATIO)
            ).all(axis=1)
        self._is_rejected = np.isin(ids, list(+self._votes))
        self._has_travelled &= ~self._is_rejected
        is_clean = self._has_travelled & is_seen & is_steady
        self._is_example = is_clean & _is_usual(self._boxes, is_clean, self._size)
        self.tracks = len(np.unique(ids[self._is_example]))
        self._paths = np.zeros(self._size[::-1], bool)
        paint(self._paths, self._boxes[self._has_travelled], True)

    def label(self, tile: Tile) -> None:
        """Gives a scene its boxes and its ignored pixels.

        The paths are the parts of the picture through which objects have travelled. Motion on the paths that no box
        explains is ignored, since it may be a missed object. Motion elsewhere, such as leaves or water, is labelled
        background.
        """
        here = self._frames == tile.origin[1]
        tile.label(self._boxes[here & self._is_example], self._boxes[here & ~self._is_example & self._has_travelled])
        ignore_unexplained(tile, self._paths, self._boxes[here & (self._is_example | self._is_rejected)])


def ignore_unexplained(tile: Tile, paths: Array, known: Array) -> None:
    """Marks pixels that differ from the background as ignored, if they are on `paths` and outside the `known` boxes.

    `paths` is a mask of shape [H, W]. Both `paths` and `known` are in the frame's pixels.
    """
    changed = cv2.dilate((difference(*tile.pictures[:2]) > 2 * CHANGED).view(np.uint8), _DILATION_KERNEL) > 0
    paint(changed, np.add(tile.placed(known), (-2, -2, 2, 2)), False)
    x1, y1, x2, y2 = tile.bounds
    tile.ignored |= changed & paths[:: tile.scale, :: tile.scale][y1:y2, x1:x2]


def _log_sides(boxes: Array) -> Array:
    # Adding 2 keeps a one-pixel change in a tiny box from looking like a large change in size.
    return np.asarray(np.log(sizes(boxes) + 2))


def _is_usual(boxes: Array, is_clean: Array, frame: Size) -> Array:
    """Returns which boxes have a usual size for their vertical position, according to a robust linear fit.

    This rejects two people who enter side by side, and so form one steady but wide box. A box at the frame's edge may
    be cut off, so it is allowed to be smaller than usual.
    """
    is_cut = ((boxes[:, :2] <= 1) | (boxes[:, 2:] >= np.subtract(frame, 2))).any(axis=1)
    fitted = known = is_clean & ~is_cut
    if known.sum() < MIN_FRAMES:
        return is_clean
    heights, sides = np.column_stack([centres(boxes)[:, 1], np.ones(len(boxes))]), _log_sides(boxes)
    for _ in range(3):
        errors = sides - heights @ np.linalg.lstsq(heights[fitted], sides[fitted], rcond=None)[0]
        errors -= np.median(errors[known], axis=0)
        errors /= np.maximum(1.48 * np.median(np.abs(errors[known]), axis=0), MIN_LOG_SPREAD)
        fitted = known & (np.abs(errors) < MAX_DEVIATIONS).all(axis=1)
    return np.asarray(fitted | (is_cut & (errors < MAX_DEVIATIONS).all(axis=1)))

"""Where a CPU looks: at what has changed, at the tracks, and at one more tile of the rest every other frame."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from edgecaps_runtime.detectors.motion.regions import disjoint_rectangles
from edgecaps_runtime.detectors.tiles import tiles_of
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.tracking.track import Track
from edgecaps_runtime.types import Array, Size

GRID = 8  # pixels. Windows are of whole cells of this, with one more on every side for context
CONTEXT = 4  # pixels at a window's inner edge, in which no centre counts
SWEEP, SWEEP_OVERLAP = Size(128, 128), 24


class Windows:
    def __init__(self) -> None:
        self._turns = itertools.count()

    def __call__(self, image: Array, changed: Array, tracks: Sequence[Track]) -> Array:
        """Rectangles [N, 4] that do not overlap."""
        frame = size_of(image)
        shape = -(-frame.width // GRID), -(-frame.height // GRID)
        cells = cv2.resize(changed, shape, interpolation=cv2.INTER_AREA)
        tiles = tiles_of(frame, SWEEP, SWEEP_OVERLAP)
        turn, is_resting = divmod(next(self._turns), 2)
        for x1, y1, x2, y2 in [tiles[turn % len(tiles)]] * (not is_resting) + [track.box for track in tracks]:
            left, top, right, bottom = (max(int(edge // GRID), 0) for edge in (x1, y1, x2 + GRID - 1, y2 + GRID - 1))
            cells[top:bottom, left:right] = 255
        return np.asarray(np.minimum(disjoint_rectangles(cells) * GRID, frame * 2))


def have_context(centres: Array, windows: Array, frame: Size) -> Array:
    """Which centres lie within a window, and clear of its inner edges."""
    inner = np.where(windows == (0, 0, *frame), windows, windows + np.multiply((1, 1, -1, -1), CONTEXT))
    is_within = np.asarray(((inner[:, :2] <= centres[:, None]) & (centres[:, None] <= inner[:, 2:])).all(axis=2))
    return np.asarray(is_within.any(axis=1))

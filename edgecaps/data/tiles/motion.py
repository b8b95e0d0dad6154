"""What self-teaching and `teach` share: watching video without truth, and what its motion says about the labels."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np

from edgecaps.data.tiles.tile import Tile, paint
from edgecaps_runtime.background.pixels import difference
from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.detectors.learned.model import CHANGED
from edgecaps_runtime.detectors.motion.detector import MotionDetector
from edgecaps_runtime.errors import PartialResult
from edgecaps_runtime.imaging.boxes import centres, longer_sides
from edgecaps_runtime.pipeline import Pipeline
from edgecaps_runtime.types import Array, Size

log = logging.getLogger(__name__)

CAMERA_SECONDS = 600
MIN_FRAMES = 5  # in which a moving object must be seen
_DILATION_KERNEL = np.ones((5, 5), np.uint8)


def motion_pipeline() -> Pipeline:
    return Pipeline([CameraSetup(MotionDetector())])


def announce_camera(action: str, last: int | None) -> None:
    length = f"{last} frames" if last else f"{CAMERA_SECONDS // 60} minutes"
    log.info("%s for %s. Ctrl-C ends that sooner.", action, length)


@contextmanager
def damage_as_warning() -> Iterator[None]:
    """Lost frames only mean fewer examples."""
    try:
        yield
    except PartialResult as damage:
        log.warning("%s", damage)


def has_travelled(boxes: Array, size: float | None = None) -> bool:
    """Whether a track goes as far as its `size`, by default its usual longer side. A swaying leaf does not."""
    distance = np.hypot(*np.ptp(centres(boxes), axis=0))
    return bool(distance >= (np.median(longer_sides(boxes)) if size is None else size))


def paths_of(boxes: Array, frame: Size) -> Array:
    """Returns a mask [H, W] of the pixels that the boxes touch."""
    mask = np.zeros((frame.height, frame.width), bool)
    paint(mask, boxes, True)
    return mask


def ignore_unexplained(tile: Tile, paths: Array, known: Array) -> None:
    """Motion on the `paths` and outside the `known` boxes may be a missed object. Both are in the frame's pixels.

    Motion elsewhere, such as that of leaves or water, stays background.
    """
    changed = cv2.dilate((difference(*tile.pictures[:2]) > 2 * CHANGED).view(np.uint8), _DILATION_KERNEL) > 0
    paint(changed, np.add(tile.placed(known), (-2, -2, 2, 2)), False)
    x1, y1, x2, y2 = tile.bounds
    tile.ignored |= changed & paths[:: tile.scale, :: tile.scale][y1:y2, x1:x2]

"""A detector of faces of any size, in close-ups around the tracks and motion, and in a sweep of one tile a frame."""

import itertools
import math
from collections.abc import Iterator

import cv2

from edgecaps_runtime.detectors import View
from edgecaps_runtime.detectors.face.yunet import Face, Window, YuNet
from edgecaps_runtime.detectors.motion.detector import MotionDetector
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Array, Box, BoxTraits, Detections, Size

CELL, TILE = 96, 320  # the pixels that the network sees of a close-up, and of a tile of the sweep
WINDOW_OVER_HEAD = 2.0
NEW_FACE_SCORE = 0.65  # A face that is already tracked may score less.
MAX_MOTION_WINDOWS = 12
SWEEP_ZOOMS = (1.0, 2.0, 3.5)
WHOLE_FRAME_EVERY = 8


class FaceDetector:
    traits = BoxTraits(evidence=2, jitters=True)
    needs_background = True

    def __init__(self, network: YuNet, motion: MotionDetector) -> None:
        self._network = network
        self._motion = motion
        self._size: Size | None = None
        self._sweep: Iterator[Window] = iter(())
        self._frames = 0

    def __call__(self, view: View) -> Detections:
        image = view.image
        if size_of(image) != self._size:
            self._size = size_of(image)
            self._sweep = _sweep(self._size)
        self._frames += 1
        expected = view.predicted.tolist()
        blobs = self._motion(view)
        moving = [_head_of(box) for box in blobs[~blobs.is_weak].boxes.tolist()]
        moving = [head for head in moving if not any(_same_head(head, box) for box in expected)]
        if len(moving) > MAX_MOTION_WINDOWS:  # Each frame takes a different subset.
            first = self._frames * MAX_MOTION_WINDOWS % len(moving)
            moving = (moving[first:] + moving[:first])[:MAX_MOTION_WINDOWS]
        close = self._network.look(image, [_around(box) for box in [*expected, *moving]], CELL)
        swept = self._network.look(image, [next(self._sweep)], TILE)
        followed = [f for f in close if f.window < len(expected) and _same_head(f.box, expected[f.window])]
        new = [face for face in close + swept if face.score >= NEW_FACE_SCORE]
        return Detections.of(_without_repeats(_favoured(followed) + new))


def faces_in_photo(network: YuNet, image: Array) -> list[Box]:
    """Returns the faces in a still picture, with the boxes that they would get if they were tracked in a video."""
    size = size_of(image)
    whole = [_around((0, 0, *size)), _whole(size)]
    zoomed = [_tiles(size, TILE / zoom) for zoom in SWEEP_ZOOMS]
    for windows in [whole, *zoomed]:
        faces = [face for window in windows for face in network.look(image, [window], TILE)]
        seen = [face for face in faces if face.score >= NEW_FACE_SCORE]
        if seen:
            break
    close = network.look(image, [_around(box) for box in _without_repeats(seen)], CELL)
    return _without_repeats(_favoured(close) + seen)


def _favoured(close_ups: list[Face]) -> list[Face]:
    """Close-ups win the NMS, so that a face's box comes from the same kind of window in every frame, and is steady."""
    return [face._replace(score=face.score + 1) for face in close_ups]


def _head_of(box: Box) -> Box:
    """Returns where a moving object's face would be: the top of a tall box, or the whole of any other box."""
    x1, y1, x2, y2 = box
    if y2 - y1 < 1.6 * (x2 - x1):
        return box
    side = max((y2 - y1) / 4, 8)
    centre = (x1 + x2) / 2
    return centre - side / 2, y1, centre + side / 2, y1 + side


def _around(box: Box) -> Window:
    side = WINDOW_OVER_HEAD * max(box[2] - box[0], box[3] - box[1], 10)
    return Window((box[0] + box[2] - side) / 2, (box[1] + box[3] - side) / 2, side)


def _same_head(a: Box, b: Box) -> bool:
    distance = math.hypot(a[0] + a[2] - b[0] - b[2], a[1] + a[3] - b[1] - b[3]) / 2
    return distance < 0.5 * (b[2] - b[0]) and 0.5 < (a[2] - a[0]) / (b[2] - b[0]) < 2


def _without_repeats(faces: list[Face]) -> list[Box]:
    rectangles = [(x1, y1, x2 - x1, y2 - y1) for (x1, y1, x2, y2), _, _ in faces]
    return [faces[kept].box for kept in cv2.dnn.NMSBoxes(rectangles, [face.score for face in faces], 0, 0.2)]


def _whole(size: Size) -> Window:
    return Window(0, 0, max(size))


def _tiles(size: Size, side: float) -> list[Window]:
    step = 0.8 * side  # Tiles overlap, so that a face that lies across one tile's edge is whole in the next tile.
    columns, rows = (max(math.ceil((length - side) / step), 0) + 1 for length in size)
    return [Window(column * step, row * step, side) for row in range(rows) for column in range(columns)]


def _sweep(size: Size) -> Iterator[Window]:
    """Yields a tile of each zoom in turn, and now and then the whole frame."""
    zooms = itertools.cycle([itertools.cycle(_tiles(size, TILE / zoom)) for zoom in SWEEP_ZOOMS])
    for number in itertools.count():
        yield next(next(zooms)) if number % WHOLE_FRAME_EVERY else _whole(size)

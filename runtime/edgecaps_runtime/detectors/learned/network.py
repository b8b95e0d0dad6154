"""CPU inference for a learnt detector. Windows and levels are packed into as few passes as their size allows."""

import math
from collections.abc import Sequence

import numpy as np

from edgecaps_runtime.detectors.learned.model import MAPS, NEUTRAL, feeds_of
from edgecaps_runtime.detectors.learned.mosaic import Mosaic
from edgecaps_runtime.detectors.learned.peaks import decode
from edgecaps_runtime.detectors.scores import Threshold
from edgecaps_runtime.detectors.tiles import detect_in_tiles, tiles_of
from edgecaps_runtime.imaging.boxes import centres
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.inference import Session
from edgecaps_runtime.types import Array, Detections, Size

MAX_CPU_PIXELS = 125_000  # in one pass, because onnxruntime never frees the memory that its largest input needed
MAX_CPU_WIDTH = 704
TILE_OVERLAP = 96

Cues = Sequence[Array]  # one region of the frame and, if the network takes them, of the background and earlier frame


class Network:
    def __init__(self, session: Session, threshold: Threshold) -> None:
        self._session = session
        self._threshold = threshold

    def in_parts(self, parts: Sequence[Cues], gap: int) -> tuple[Detections, Array]:
        """Returns the detections, each in the coordinates of its own part, and the index of each detection's part."""
        if len(parts) == 1 and parts[0][0].flags.c_contiguous:  # A whole picture needs no copy.
            found = self._in_picture(parts[0])
            return found, np.zeros(len(found), int)
        mosaic = Mosaic([size_of(cues[0]) for cues in parts], gap)
        if len(parts) > 1 and math.prod(mosaic.size) > MAX_CPU_PIXELS:  # Tiles would search their overlaps twice.
            half = len(parts) // 2
            first, first_numbers = self.in_parts(parts[:half], gap)
            second, second_numbers = self.in_parts(parts[half:], gap)
            return Detections.joined([first, second]), np.append(first_numbers, second_numbers + half)
        found = self._in_picture([mosaic.gather(pictures, NEUTRAL) for pictures in zip(*parts, strict=True)])
        numbers = mosaic.parts_at(centres(found.boxes))
        moved = Detections(found.boxes - np.tile(mosaic.places[numbers, :2], 2), found.scores)
        return moved[numbers >= 0], numbers[numbers >= 0]

    def _in_picture(self, cues: Cues) -> Detections:
        if math.prod(size_of(cues[0])) <= MAX_CPU_PIXELS:
            return self._run(cues)
        width = min(cues[0].shape[1], MAX_CPU_WIDTH)
        tiles = tiles_of(size_of(cues[0]), Size(width, MAX_CPU_PIXELS // width), TILE_OVERLAP)
        return detect_in_tiles(cues[0], tiles, lambda tile: self._run(cut(cues, tile)))

    def _run(self, cues: Cues) -> Detections:
        found = decode(self._session.run(feeds_of(cues))[MAPS][0], self._threshold.weak)
        return Detections(found.boxes, self._threshold.scores(found.scores))


def cut(cues: Cues, rectangle: Sequence[int]) -> Cues:
    x1, y1, x2, y2 = rectangle
    return [picture[y1:y2, x1:x2] for picture in cues]

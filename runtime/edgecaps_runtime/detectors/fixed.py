"""A detector that returns the fixed boxes that the user placed."""

from collections.abc import Sequence

import numpy as np

from edgecaps_runtime.detectors import View
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.cropping import clip
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Box, BoxTraits, Detections, Size


class FixedDetector:
    traits = BoxTraits(in_place=True)
    needs_background = False

    def __init__(self, boxes: Sequence[Box], frame: Size | None = None) -> None:
        """The boxes are scaled from the `frame` on which they were placed, by default the first, to each picture."""
        self._boxes = boxes
        self._frame = frame

    def __call__(self, view: View) -> Detections:
        size = size_of(view.image)
        self._frame = self._frame or size
        scale = np.divide(size, self._frame)
        boxes = np.multiply(self._boxes, np.tile(scale, 2)).tolist()
        for given, box in zip(self._boxes, boxes, strict=True):
            if not clip(box, view.image):
                raise UserError(
                    f"The box {list(given)} covers nothing of the {size} picture. Move it or, if it was placed on a "
                    "picture of another size, add that to the config: frame = [WIDTH, HEIGHT]"
                )
        return Detections.of(boxes)

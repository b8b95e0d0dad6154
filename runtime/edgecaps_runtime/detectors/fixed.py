"""Boxes that the user placed."""

import logging
from collections.abc import Sequence

from edgecaps_runtime.detectors import View
from edgecaps_runtime.imaging.cropping import clip
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Box, BoxTraits, Detections

log = logging.getLogger(__name__)


class FixedDetector:
    traits = BoxTraits(in_place=True)
    needs_scene = False

    def __init__(self, boxes: Sequence[Box]) -> None:
        self._boxes = boxes
        self._warned: set[Box] = set()

    def __call__(self, view: View) -> Detections:
        image = view.image
        for box in self._boxes:
            if box not in self._warned and not clip(box, image):
                self._warned.add(box)
                log.warning("The box %s covers nothing of the %s frame and is skipped.", list(box), size_of(image))
        return Detections.of(self._boxes)

"""Parts of the picture to watch, to ignore or to read."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edgecaps_runtime.types import Array, Box, TrackedObject


@dataclass(frozen=True, eq=False)
class Zone:
    name: str
    polygon: Array  # float32 [corners, 2]
    ignore: bool = False
    reading: bool = False
    source: int | None = None  # the position of the one source that it is for

    @staticmethod
    def corners(box: Box) -> Array:
        x1, y1, x2, y2 = box
        return np.array([[x1, y1], [x2, y1], [x2, y2], [x1, y2]], np.float32)

    def holds(self, box: Sequence[float]) -> bool:
        return cv2.pointPolygonTest(self.polygon, ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2), False) >= 0

    def read(self, sightings: Sequence[TrackedObject]) -> str | None:
        """The labels from left to right; None while the zone is empty or any of them is unknown."""
        labels = [found.label for found in sorted(sightings, key=lambda found: found.box[0]) if self.holds(found.box)]
        return "".join(filter(None, labels)) if labels and None not in labels else None


def is_watched(box: Box, zones: Sequence[Zone]) -> bool:
    """Inside a zone to watch, if there are any, and inside no zone to ignore."""
    if any(zone.holds(box) for zone in zones if zone.ignore):
        return False
    watched = [zone for zone in zones if not zone.ignore]
    return not watched or any(zone.holds(box) for zone in watched)

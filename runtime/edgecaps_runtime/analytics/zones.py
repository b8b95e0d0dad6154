"""Parts of the picture to watch, to ignore, to count in or to read."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2

from edgecaps_runtime.analytics.lines import Line, Point
from edgecaps_runtime.analytics.numbers import ReadingRules
from edgecaps_runtime.types import Array

LINE_REACH = 4.0  # an object's sizes around a line, in which it is watched whatever the zones


@dataclass(frozen=True, eq=False)
class Zone:
    name: str
    polygon: Array  # float32 [corners, 2]
    ignore: bool = False
    reading: ReadingRules | None = None
    count_only: bool = False  # what is outside it is watched too

    @property
    def counts(self) -> bool:
        return not self.ignore and not self.reading

    def holds(self, box: Sequence[float]) -> bool:
        return cv2.pointPolygonTest(self.polygon, centre(box), False) >= 0

    def distance(self, point: Point) -> float:
        """Negative inside."""
        return -cv2.pointPolygonTest(self.polygon, point, True)


@dataclass(frozen=True)
class Regions:
    """One camera's zones and lines."""

    zones: Sequence[Zone] = ()
    lines: Sequence[Line] = ()

    def counted(self) -> dict[str, tuple[str, ...]]:
        """What is counted at each line and zone."""
        lines: dict[str, tuple[str, ...]] = {line.name: ("in", "out") for line in self.lines}
        return lines | {zone.name: ("entries", "occupancy", "seconds") for zone in self.zones if zone.counts}

    def watches(self, box: Sequence[float]) -> bool:
        """Inside no zone to ignore and, if there are zones to watch, inside one or near a line."""
        if any(zone.holds(box) for zone in self.zones if zone.ignore):
            return False
        if all(zone.ignore or zone.count_only for zone in self.zones):
            return True
        return any(zone.holds(box) for zone in self.zones) or any(
            line.distance(centre(box)) < LINE_REACH * longer_side(box) for line in self.lines
        )


def centre(box: Sequence[float]) -> Point:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def longer_side(box: Sequence[float]) -> float:
    return max(box[2] - box[0], box[3] - box[1])

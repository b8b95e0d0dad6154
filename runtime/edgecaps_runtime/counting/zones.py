"""Zones, which count the objects in a polygon, read a display or hide objects, and all of a camera's regions."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from edgecaps_runtime.counting.lines import Line, Point
from edgecaps_runtime.counting.reading_rules import ReadingRules
from edgecaps_runtime.types import Array, Box, Size

# A box is near a line or a zone within this many times its longer side.
APPROACH_DISTANCE = 4.0


@dataclass(frozen=True, eq=False)
class Zone:
    name: str
    polygon: Array  # float32 [corners, 2]
    ignore: bool = False
    reading: ReadingRules | None = None
    only: bool = False  # If any zone sets this, an object is shown only while it is in a zone or near a line.
    frame: Size | None = None  # of the picture that it was drawn on

    @property
    def counts(self) -> bool:
        return not self.ignore and not self.reading

    def holds(self, box: Sequence[float]) -> bool:
        return cv2.pointPolygonTest(self.polygon, centre(box), False) >= 0

    def distance(self, point: Point) -> float:
        """Returns the distance from a point to the zone's border, which is negative inside the zone."""
        return -cv2.pointPolygonTest(self.polygon, point, True)

    def share_of(self, start: Point, end: Point) -> float:
        """Returns the share of the straight path from `start` to `end` that lies in the zone."""
        x, y = start
        x1, y1, x2, y2 = self._bounds
        if max(x, end[0]) < x1 or min(x, end[0]) > x2 or max(y, end[1]) < y1 or min(y, end[1]) > y2:
            return 0.0
        right, down = end[0] - x, end[1] - y
        cuts = [0.0, 1.0]
        for (ax, ay), (bx, by) in self._edges:
            if cross := right * (by - ay) - down * (bx - ax):
                along_path = ((ax - x) * (by - ay) - (ay - y) * (bx - ax)) / cross
                along_edge = ((ax - x) * down - (ay - y) * right) / cross
                if 0 < along_path < 1 and 0 <= along_edge <= 1:
                    cuts.append(along_path)
        return sum(
            last - first
            for first, last in itertools.pairwise(sorted(cuts))
            if self.holds((x + first * right, y + first * down, x + last * right, y + last * down))
        )

    def touches(self, size: Size) -> bool:
        return self.holds((0, 0, *size)) or any(_touches(start, end, size) for start, end in self._edges)

    @cached_property
    def _edges(self) -> list[tuple[Point, Point]]:
        corners = self.polygon.tolist()
        return list(itertools.pairwise([*corners, corners[0]]))

    @cached_property
    def _bounds(self) -> Box:
        return (*self.polygon.min(axis=0).tolist(), *self.polygon.max(axis=0).tolist())


@dataclass(frozen=True)
class Regions:
    zones: Sequence[Zone] = ()
    lines: Sequence[Line] = ()

    @cached_property
    def meter_zones(self) -> list[Zone]:
        return [zone for zone in self.zones if zone.reading]

    def counted(self) -> dict[str, tuple[str, ...]]:
        """Returns the kinds of count that each line and zone has, by name."""
        lines: dict[str, tuple[str, ...]] = {line.name: ("in", "out") for line in self.lines}
        return lines | {zone.name: ("entries", "occupancy", "seconds") for zone in self.zones if zone.counts}

    def fitted(self, size: Size, first: Size) -> "Regions":
        """Scales the regions to a picture of `size`. One that states no `frame` was drawn at the size `first`."""
        zones = []
        for zone in self.zones:
            polygon = (zone.polygon * np.divide(size, zone.frame or first)).astype(np.float32)
            zones.append(replace(zone, polygon=polygon, frame=size))
        lines = []
        for line in self.lines:
            start, end = np.multiply([line.start, line.end], np.divide(size, line.frame or first)).tolist()
            lines.append(replace(line, start=tuple(start), end=tuple(end), frame=size))
        return Regions(zones, lines)

    def shifted(self, shift: Point) -> "Regions":
        zones = [replace(zone, polygon=zone.polygon + np.array(shift, np.float32)) for zone in self.zones]
        lines = []
        for line in self.lines:
            start, end = np.add([line.start, line.end], shift).tolist()
            lines.append(replace(line, start=tuple(start), end=tuple(end)))
        return Regions(zones, lines)

    def outlines(self) -> dict[str, list[list[float]]]:
        """Returns the ends of each line and the corners of each zone, by name."""
        lines = {line.name: [list(line.start), list(line.end)] for line in self.lines}
        return lines | {zone.name: zone.polygon.tolist() for zone in self.zones}

    def outside(self, size: Size) -> list[str]:
        """Returns the names of the lines and zones that lie wholly outside a picture of `size`."""
        names = [line.name for line in self.lines if not _touches(line.start, line.end, size)]
        return names + [zone.name for zone in self.zones if not zone.touches(size)]

    def follows(self, box: Sequence[float]) -> bool:
        """Whether to track a box. An object needs a track before it enters a zone, however narrow that zone is."""
        if any(zone.holds(box) for zone in self.zones if zone.ignore):
            return False
        reach = APPROACH_DISTANCE * longer_side(box)
        return self.shows(box) or any(zone.distance(centre(box)) < reach for zone in self.zones if zone.counts)

    def shows(self, box: Sequence[float]) -> bool:
        if not self._has_only or any(zone.holds(box) for zone in self.zones):
            return True
        return any(line.distance(centre(box)) < APPROACH_DISTANCE * longer_side(box) for line in self.lines)

    @cached_property
    def _has_only(self) -> bool:
        return any(zone.only for zone in self.zones)


def _touches(start: Point, end: Point, size: Size) -> bool:
    ends = [(round(x), round(y)) for x, y in (start, end)]
    return bool(cv2.clipLine((0, 0, size.width + 1, size.height + 1), *ends)[0])


def centre(box: Sequence[float]) -> Point:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def longer_side(box: Sequence[float]) -> float:
    return max(box[2] - box[0], box[3] - box[1])

"""Parts of the picture to count in, to read, to ignore or to watch alone."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from edgecaps_runtime.analytics.lines import Line, Point
from edgecaps_runtime.analytics.numbers import ReadingRules
from edgecaps_runtime.types import Array, Box, Size

REACH = 4.0  # An object is followed from so many of its sizes before a line, or a zone that alone is watched.


@dataclass(frozen=True, eq=False)
class Zone:
    name: str
    polygon: Array  # float32 [corners, 2]
    ignore: bool = False
    reading: ReadingRules | None = None
    only: bool = False  # What is outside all such zones is not reported.
    frame: Size | None = None  # The size of the picture that it was drawn on.

    @property
    def counts(self) -> bool:
        return not self.ignore and not self.reading

    def holds(self, box: Sequence[float]) -> bool:
        return cv2.pointPolygonTest(self.polygon, centre(box), False) >= 0

    def distance(self, point: Point) -> float:
        """Negative inside."""
        return -cv2.pointPolygonTest(self.polygon, point, True)

    def share_of(self, start: Point, end: Point) -> float:
        """The share of a straight path that lies in the zone."""
        (x, y), right, down, (x1, y1, x2, y2) = start, end[0] - start[0], end[1] - start[1], self._bounds
        if max(x, end[0]) < x1 or min(x, end[0]) > x2 or max(y, end[1]) < y1 or min(y, end[1]) > y2:
            return 0.0
        cuts = [0.0, 1.0]
        for (ax, ay), (bx, by) in self._edges:
            if cross := right * (by - ay) - down * (bx - ax):
                along_path = ((ax - x) * (by - ay) - (ay - y) * (bx - ax)) / cross
                along_edge = ((ax - x) * down - (ay - y) * right) / cross
                cuts += [along_path] * (0 < along_path < 1 and 0 <= along_edge <= 1)
        return sum(
            last - first
            for first, last in itertools.pairwise(sorted(cuts))
            if self.holds((x + first * right, y + first * down, x + last * right, y + last * down))
        )

    def touches(self, size: Size) -> bool:
        return self.holds((0, 0, *size)) or any(_touches(*edge, size) for edge in self._edges)

    @cached_property
    def _edges(self) -> list[tuple[Point, Point]]:
        corners = self.polygon.tolist()
        return list(itertools.pairwise([*corners, corners[0]]))

    @cached_property
    def _bounds(self) -> Box:
        return (*self.polygon.min(axis=0).tolist(), *self.polygon.max(axis=0).tolist())


@dataclass(frozen=True)
class Regions:
    """One camera's zones and lines."""

    zones: Sequence[Zone] = ()
    lines: Sequence[Line] = ()

    def counted(self) -> dict[str, tuple[str, ...]]:
        """What is counted at each line and zone."""
        lines: dict[str, tuple[str, ...]] = {line.name: ("in", "out") for line in self.lines}
        return lines | {zone.name: ("entries", "occupancy", "seconds") for zone in self.zones if zone.counts}

    def fitted(self, size: Size, first: Size) -> "Regions":
        """Scaled to a picture of that `size`. One that states no frame was drawn on the camera's `first`."""
        zones, lines = [], []
        for zone in self.zones:
            polygon = (zone.polygon * np.divide(size, zone.frame or first)).astype(np.float32)
            zones.append(replace(zone, polygon=polygon, frame=size))
        for line in self.lines:
            start, end = map(tuple, np.multiply([line.start, line.end], np.divide(size, line.frame or first)).tolist())
            lines.append(replace(line, start=start, end=end, frame=size))
        return Regions(zones, lines)

    def outside(self, size: Size) -> list[str]:
        """The names of those that lie wholly outside a picture."""
        names = [line.name for line in self.lines if not _touches(line.start, line.end, size)]
        return names + [zone.name for zone in self.zones if not zone.touches(size)]

    def follows(self, box: Sequence[float]) -> bool:
        """Whether a box is tracked. An object must have a track before it enters a zone, however narrow that is."""
        if any(zone.holds(box) for zone in self.zones if zone.ignore):
            return False
        reach = REACH * longer_side(box)
        return self.shows(box) or any(zone.distance(centre(box)) < reach for zone in self.zones if zone.counts)

    def shows(self, box: Sequence[float]) -> bool:
        """Whether a tracked box is reported: if only some zones are watched, it is in a zone or near a line."""
        if not self._has_only or any(zone.holds(box) for zone in self.zones):
            return True
        return any(line.distance(centre(box)) < REACH * longer_side(box) for line in self.lines)

    @cached_property
    def _has_only(self) -> bool:
        return any(zone.only for zone in self.zones)


def _touches(start: Point, end: Point, size: Size) -> bool:
    ends = ((round(x), round(y)) for x, y in (start, end))
    return bool(cv2.clipLine((0, 0, size.width + 1, size.height + 1), *ends)[0])


def centre(box: Sequence[float]) -> Point:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def longer_side(box: Sequence[float]) -> float:
    return max(box[2] - box[0], box[3] - box[1])

"""Counting lines, and the test for whether a track has crossed a line."""

import math
from dataclasses import dataclass

from edgecaps_runtime.types import Direction, Size

Point = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Line:
    """A counting line.

    For someone who faces from `start` to `end` in the picture, "in" is a crossing from right to left.
    """

    name: str
    start: Point
    end: Point
    frame: Size | None = None  # This is the size of the picture that the line was drawn on.

    @property
    def length(self) -> float:
        return math.dist(self.start, self.end)

    @property
    def inwards(self) -> Point:
        return (self.end[1] - self.start[1]) / self.length, (self.start[0] - self.end[0]) / self.length

    def coordinates(self, point: Point) -> Point:
        """Returns a point's distance along the line from its start, and its signed distance from the line.

        Both are in pixels. The signed distance is positive on the "in" side.
        """
        (x, y), (right, down) = (point[0] - self.start[0], point[1] - self.start[1]), self.inwards
        return y * right - x * down, x * right + y * down

    def distance(self, point: Point) -> float:
        along, away = self.coordinates(point)
        return math.hypot(max(-along, along - self.length, 0), away)


class LineSide:
    """The side of a line that one track is on, with hysteresis.

    The side changes only once the track is further from the line than a margin.
    """

    def __init__(self, line: Line, point: Point, margin: float) -> None:
        self.line, self._last = line, line.coordinates(point)
        self._is_inside, self._was_clear = self._last[1] > 0, abs(self._last[1]) > margin
        # This is true if the track has passed through the line, and not around an end, since it was last outside the
        # margin.
        self._went_through = False

    def move(self, point: Point, margin: float) -> Direction | None:
        (was_along, was_away), (along, away) = self._last, self.line.coordinates(point)
        self._last = along, away
        if (was_away > 0) != (away > 0):
            self._went_through = 0 <= was_along + (along - was_along) * was_away / (was_away - away) <= self.line.length
        if abs(away) <= margin:
            return None
        has_crossed = self._went_through and self._is_inside != (away > 0)
        self._is_inside, self._was_clear, self._went_through = away > 0, True, False
        return ("in" if away > 0 else "out") if has_crossed else None

    def end(self) -> Direction | None:
        """Returns the crossing, if any, of a track that has ended.

        A track counts as having crossed if it came from outside the margin, passed the line, and then ended within the
        margin. That happens in a doorway, for example.
        """
        return ("out" if self._is_inside else "in") if self._was_clear and self._went_through else None

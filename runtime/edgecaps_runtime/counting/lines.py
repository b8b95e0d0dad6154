"""Counting lines, and the test for whether a track has crossed a line."""

import math
from dataclasses import dataclass
from functools import cached_property

from edgecaps_runtime.types import Box, Direction, Size

Point = tuple[float, float]

# A centre that jitters by less than this share of a box's longer side, around a line or a zone's border, counts once.
HYSTERESIS = 0.25
# An object stands at this share of its box's height. The very bottom is its nearest corner or its shadow.
FOOT = 0.8


@dataclass(frozen=True, eq=False)
class Line:
    """For someone who faces from `start` to `end` in the picture, "in" is a crossing from right to left."""

    name: str
    start: Point
    end: Point
    frame: Size | None = None  # of the picture that it was drawn on

    @cached_property
    def length(self) -> float:
        return math.dist(self.start, self.end)

    @cached_property
    def inwards(self) -> Point:
        return (self.end[1] - self.start[1]) / self.length, (self.start[0] - self.end[0]) / self.length

    def coordinates(self, point: Point) -> Point:
        """Returns a point's pixels along the line from its start, and away from the line towards the "in" side."""
        x, y = point[0] - self.start[0], point[1] - self.start[1]
        right, down = self.inwards
        return y * right - x * down, x * right + y * down

    def distance(self, point: Point) -> float:
        along, away = self.coordinates(point)
        return math.hypot(max(-along, along - self.length, 0), away)


class LineSide:
    """The side of a line that one track is on, which changes only once the track is past a margin."""

    def __init__(self, line: Line, box: Box) -> None:
        self.line = line
        self._along, self._away = self._position(box)
        self._is_inside = self._away > 0
        self._was_clear = abs(self._away) > margin_of(box)
        # It has passed through the line, and not around an end, since it was last outside the margin.
        self._went_through = False

    def move(self, box: Box) -> Direction | None:
        was_along, was_away = self._along, self._away
        along, away = self._position(box)
        self._along, self._away = along, away
        if (was_away > 0) != (away > 0):
            crossed_at = was_along + (along - was_along) * was_away / (was_away - away)
            self._went_through = 0 <= crossed_at <= self.line.length
        if abs(away) <= margin_of(box):
            return None
        crossing = self._crossing()
        self._is_inside = away > 0
        self._was_clear = True
        self._went_through = False
        return crossing

    def end(self) -> Direction | None:
        """A track that came from outside the margin and ends just past the line, as in a doorway, has crossed."""
        return self._crossing() if self._was_clear else None

    def _crossing(self) -> Direction | None:
        if not self._went_through or self._is_inside == (self._away > 0):
            return None
        return "in" if self._away > 0 else "out"

    def _position(self, box: Box) -> Point:
        """Returns how far along the line the object stands, and how far from the line its centre is.

        A tall truck's centre passes over the next lane, so the centre only tells when the truck crosses, and not where.
        """
        x = (box[0] + box[2]) / 2
        height = box[3] - box[1]
        along, _ = self.line.coordinates((x, box[1] + FOOT * height))
        _, away = self.line.coordinates((x, box[1] + height / 2))
        return along, away


def margin_of(box: Box) -> float:
    return HYSTERESIS * max(box[2] - box[0], box[3] - box[1])

"""Boxes and zones, as users write them."""

import math
from typing import Annotated, Any

from pydantic import Field, PlainValidator, model_validator

from edgecaps.config.options import Table, Text
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.types import Box

MAX_COORDINATE = 1e6


def parse_box(given: Any) -> Box:
    try:
        x1, y1, x2, y2 = map(float, given.split(",") if isinstance(given, str) else given)
    except (ValueError, TypeError):
        x1 = y1 = x2 = y2 = math.nan
    if not (-MAX_COORDINATE < x1 <= x2 < MAX_COORDINATE and -MAX_COORDINATE < y1 <= y2 < MAX_COORDINATE):
        raise UserError(
            f"{given} is not a box. Give its left, top, right and bottom in pixels: --box 40,60,52,76, "
            "or in a config: box = [[40, 60, 52, 76]]"
        )
    return x1, y1, x2, y2


def _parse_polygon(given: Any) -> list[tuple[float, float]]:
    try:
        points = [(float(x), float(y)) for x, y in given]
    except (ValueError, TypeError):
        points = []
    if len(points) < 3 or not all(abs(value) < MAX_COORDINATE for point in points for value in point):
        raise ValueError("a polygon is three or more points. Write: [[0, 0], [90, 0], [0, 90]]")
    return points


TypedBox = Annotated[Box, PlainValidator(parse_box)]


class ZoneOptions(Table):
    title = "zones"

    name: Text | None = None
    box: TypedBox | None = None
    polygon: Annotated[list[tuple[float, float]], PlainValidator(_parse_polygon)] | None = None
    ignore: bool = False
    reading: bool = False
    source: Annotated[int | None, Field(ge=0)] = None  # the position of the one source that it is for

    @model_validator(mode="after")
    def _check(self) -> "ZoneOptions":
        if (self.box is None) == (self.polygon is None):
            raise ValueError("a zone needs either box = [x1, y1, x2, y2] or polygon = [[x, y], ...]")
        if self.ignore and self.reading:
            raise ValueError("a zone that is ignored has no reading. Take out one of the two")
        return self

    @property
    def corners(self) -> list[tuple[float, float]]:
        if self.box is None:
            return self.polygon or []
        x1, y1, x2, y2 = self.box
        return [(x1, y1), (x2, y1), (x2, y2), (x1, y2)]

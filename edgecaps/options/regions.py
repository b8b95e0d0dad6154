"""The parsing and validation of the boxes, zones and lines that users write."""

import math
import re
from typing import Annotated, Any

from pydantic import Field, PlainValidator, model_validator

from edgecaps.options.base import TableOptions, Text
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.types import Box, Size

MAX_COORDINATE = 1e6


def _numbers(given: Any, count: int) -> list[float]:
    """Reads a list, or text with commas. Anything but `count` numbers gives NaNs, which fail every comparison."""
    parts = given.split(",") if isinstance(given, str) else given
    try:
        numbers = [float(part) for part in parts]
    except (ValueError, TypeError):
        numbers = []
    return numbers if len(numbers) == count else [math.nan] * count


def _parse_box(given: Any) -> Box:
    x1, y1, x2, y2 = _numbers(given, 4)
    if not (-MAX_COORDINATE < x1 <= x2 < MAX_COORDINATE and -MAX_COORDINATE < y1 <= y2 < MAX_COORDINATE):
        raise UserError(
            f"{'A table' if isinstance(given, dict) else given} is not a box. Give its left, top, right and bottom in "
            "pixels: --box 40,60,52,76, or in a config: box = [[40, 60, 52, 76]]"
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


def _parse_point(given: Any) -> tuple[float, float]:
    x, y = _numbers(given, 2)
    if not (abs(x) < MAX_COORDINATE and abs(y) < MAX_COORDINATE):
        raise ValueError("a point is x and y in pixels. Write: [70, 0]")
    return x, y


def _parse_range(given: Any) -> tuple[float, float]:
    low, high = _numbers(given if isinstance(given, list | tuple) else [], 2)
    if not low <= high:
        raise ValueError("a range is the lowest and the highest value. Write: [-30, 50]")
    return low, high


def _parse_frame(given: Any) -> Size:
    parts = re.split("[x,\N{MULTIPLICATION SIGN}]", given.lower()) if isinstance(given, str) else given
    try:
        width, height = map(int, parts)
    except (ValueError, TypeError, OverflowError):
        width = height = 0
    if not (0 < width < MAX_COORDINATE and 0 < height < MAX_COORDINATE):
        raise ValueError("a frame is the picture's width and height in pixels. Write: [640, 480]")
    return Size(width, height)


FrameSize = Annotated[Size, PlainValidator(_parse_frame)]
TypedBox = Annotated[Box, PlainValidator(_parse_box)]
Point = Annotated[tuple[float, float], PlainValidator(_parse_point)]
READING_KEYS = "digits", "decimals", "unit", "device_class", "range", "only_rises", "max_rate", "settle"


class RegionOptions(TableOptions):
    name: Text | None = None
    source: Annotated[int | None, Field(ge=0)] = None  # limits the region to the source of this index
    camera: Text | None = None  # limits the region to the camera of this name or source
    frame: FrameSize | None = None  # the size of the picture that the region was drawn on


class LineOptions(RegionOptions):
    title = "lines"

    start: Annotated[Point, Field(alias="from")]
    end: Annotated[Point, Field(alias="to")]
    in_name: Annotated[Text | None, Field(alias="in")] = None
    out_name: Annotated[Text | None, Field(alias="out")] = None

    @model_validator(mode="after")
    def _check(self) -> "LineOptions":
        if math.dist(self.start, self.end) < 1:
            raise ValueError("a line's from and to are the same point. Move one")
        if self.directions["in"] == self.directions["out"]:
            raise ValueError("a line's in and out have the same name. Give each direction its own")
        return self

    @property
    def directions(self) -> dict[str, str]:
        return {"in": self.in_name or "in", "out": self.out_name or "out"}


class ZoneOptions(RegionOptions):
    title = "zones"

    box: TypedBox | None = None
    polygon: Annotated[list[tuple[float, float]], PlainValidator(_parse_polygon)] | None = None
    ignore: bool = False
    only: bool | None = None
    count_only: bool = False  # has no effect, and is accepted because existing configs hold it
    reading: bool = False
    digits: Annotated[int | None, Field(ge=1)] = None
    decimals: Annotated[int | None, Field(ge=0, le=30)] = None
    unit: Text | None = None
    device_class: Text | None = None
    range: Annotated[tuple[float, float], PlainValidator(_parse_range)] | None = None
    only_rises: bool = False
    max_rate: Annotated[float | None, Field(gt=0)] = None
    settle: Annotated[float | None, Field(ge=0, le=3600)] = None

    @model_validator(mode="after")
    def _check(self) -> "ZoneOptions":
        if (self.box is None) == (self.polygon is None):
            raise ValueError("a zone needs either box = [x1, y1, x2, y2] or polygon = [[x, y], ...]")
        if self.ignore and self.reading:
            raise ValueError("a zone that is ignored has no reading. Take out one of the two")
        if self.only and (self.ignore or self.count_only):
            raise ValueError("a zone with only = true is watched, and nothing else is. Take out ignore or count_only")
        if self.reading_rules and not self.reading:
            raise ValueError(f"{', '.join(self.reading_rules)}: only for a zone that reads. Add: reading = true")
        return self

    @property
    def corners(self) -> list[tuple[float, float]]:
        if self.box is None:
            return self.polygon or []
        x1, y1, x2, y2 = self.box
        return [(x1, y1), (x2, y1), (x2, y2), (x1, y2)]

    @property
    def reading_rules(self) -> dict[str, Any]:
        return {key: value for key, value in self.given().items() if key in READING_KEYS and value is not None}

"""The edit requests that the page can send, and their translation into the keys of a line's or a zone's table."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from edgecaps.options.config_document import Kind
from edgecaps.options.regions import MAX_COORDINATE
from edgecaps_runtime.errors import UserError

MAX_CORNERS = 200
MAX_NAME_LENGTH = 100
USES = "only", "ignore", "reading"

Coordinate = Annotated[int, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Side = Annotated[int, Field(gt=0, le=MAX_COORDINATE)]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=MAX_NAME_LENGTH, pattern=r"^[^\x00-\x1f\x7f]+$")
]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Outline(Request):
    points: Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=2, max_length=MAX_CORNERS)]
    frame: tuple[Side, Side]

    def keys(self, kind: Kind) -> dict[str, Any]:
        """A key that must be removed has the value None."""
        points = [list(point) for point in self.points]
        frame = list(self.frame)
        if kind == "lines":
            if len(points) != 2:
                raise UserError("A line has two ends. Draw a zone for more corners.")
            return {"from": points[0], "to": points[1], "frame": frame}
        xs, ys = sorted({x for x, _ in points}), sorted({y for _, y in points})
        if len(xs) < 2 or len(ys) < 2:
            raise UserError("That zone has no area. Draw it larger.")
        if len(points) == 4 and len(xs) == len(ys) == 2:
            return {"box": [xs[0], ys[0], xs[1], ys[1]], "polygon": None, "frame": frame}
        return {"box": None, "polygon": points, "frame": frame}


class OfSource(Request):
    source: int


class Addition(OfSource):
    kind: Kind
    outline: Outline


class Target(OfSource):
    name: str


class Change(Target):
    new_name: Name | None = None
    outline: Outline | None = None
    use: Literal["count", "only", "ignore", "reading"] | None = None

    def keys(self, kind: Kind) -> dict[str, Any]:
        keys: dict[str, Any] = {"name": self.new_name} if self.new_name else {}
        if self.use and kind == "zones":
            keys |= {"count_only": None} | {use: True if use == self.use else None for use in USES}
        return keys | (self.outline.keys(kind) if self.outline else {})

"""What passes between the stages."""

from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

from edgecaps_runtime.errors import UserError

Array = NDArray[Any]
Box = tuple[float, float, float, float]  # x1, y1, x2, y2, with x2 and y2 just outside


class Size(NamedTuple):
    width: int
    height: int

    @classmethod
    def parse(cls, text: str | int) -> "Size":
        """Read `8` or `WIDTHxHEIGHT`."""
        sides = str(text).lower().split("x")
        if len(sides) > 2 or not all(side.strip().isdecimal() and 4 <= int(side) <= 512 for side in sides):
            raise UserError(f"{text!r} is not a size. Write 8 or 9x10 (width x height), each side from 4 to 512.")
        return cls(int(sides[0]), int(sides[-1]))

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


class Shape(NamedTuple):
    """The shape of one crop, in the order of a model's input."""

    channels: int
    height: int
    width: int

    @property
    def size(self) -> Size:
        return Size(self.width, self.height)


@dataclass(frozen=True)
class Frame:
    image: Array  # BGR
    source: int  # the position of its source on the command line
    source_name: str
    index: int  # counts dropped frames too
    fps: float
    time: float  # seconds from the source's start
    captured: float  # time.monotonic()
    clock: float  # time.time()
    decode_seconds: float


class TrackedObject(NamedTuple):
    track: int
    box: tuple[int, int, int, int]
    label: str | None
    score: float
    inner_box: Box  # to a fraction of a pixel, and without its rim: what crops are cut from
    crop: Array | None  # what the model last saw of it

    def to_json(self) -> dict[str, Any]:
        return {"track": self.track, "box": self.box, "label": self.label, "score": round(self.score, 3)}


class Change(NamedTuple):
    kind: Literal["named", "changed", "ended"]
    sighting: TrackedObject


@dataclass(frozen=True)
class Result:
    frame: Frame
    objects: list[TrackedObject]
    changes: list[Change]
    readings: dict[str, str | None]
    closing: bool = False  # not a new frame: it only ends the tracks that were left when the run stopped

    def header(self) -> dict[str, Any]:
        clock = datetime.fromtimestamp(self.frame.clock, timezone.utc).isoformat(timespec="milliseconds")
        return {
            "frame": self.frame.index,
            "time": round(self.frame.time, 3),
            "timestamp": clock.replace("+00:00", "Z"),
            "source": self.frame.source_name,
        }

    def to_json(self) -> dict[str, Any]:
        event = self.header() | {"objects": [found.to_json() for found in self.objects]}
        return event | {"readings": self.readings} if self.readings else event

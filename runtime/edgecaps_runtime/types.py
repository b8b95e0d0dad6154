"""What passes between the stages."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgecaps_runtime.errors import UserError

Array = NDArray[Any]
Box = tuple[float, float, float, float]  # x1, y1, x2, y2, with x2 and y2 just outside
Direction = Literal["in", "out"]
Counts = dict[str, dict[str, dict[str, float]]]  # by line or zone, by what is counted there, and by label

UNKNOWN = "unknown"  # where a name must stand for no label
DEFAULT_FPS = 30.0
WEAK_SCORE = 0.5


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


class InputSides(NamedTuple):
    """The sides of a recognizer's input, without the batch."""

    channels: int
    height: int
    width: int


class Shape(NamedTuple):
    """The shape of one object's crop. The crops of several frames lie one below another in it, the newest on top."""

    channels: int
    height: int  # This is the height of all frames together.
    width: int
    frames: int = 1

    @property
    def sides(self) -> InputSides:
        return InputSides(self.channels, self.height, self.width)

    @property
    def size(self) -> Size:
        return Size(self.width, self.height)

    @property
    def one_frame(self) -> "Shape":
        return Shape(self.channels, self.height // self.frames, self.width)

    def stacked(self, frames: int) -> "Shape":
        return Shape(self.channels, self.height * frames, self.width, frames)


@dataclass(frozen=True)
class Frame:
    image: Array  # BGR
    time: float  # seconds from the source's start
    index: int = 0  # counts dropped and damaged frames too
    source: int = 0  # the position of its source on the command line
    source_name: str = ""
    # These six are for sinks and statistics; the pipeline reads none of them.
    fps: float = DEFAULT_FPS
    captured: float = 0.0  # time.monotonic()
    clock: float = 0.0  # when it was filmed, as time.time() gives it
    decode_seconds: float = 0.0
    live: bool = False
    wait_seconds: float = 0.0
    pixel_aspect: float = 1.0  # A pixel's width / height. Boxes are in stored pixels, and only crops are made square.
    is_last: bool = False  # No frame follows, so its result also ends the tracks.


class Trouble(str, Enum):
    """Why a detector misses objects in a frame."""

    PANNING = "panning"
    WEATHER = "weather"
    UNREADABLE = "unreadable"
    CROWDED = "crowded"


@dataclass(frozen=True)
class Detections:
    boxes: Array  # float [N, 4]
    scores: Array  # [N], from 0 to 1
    ghosts: Array | None = None  # [M, 4]: places where the background model still holds something that has gone
    trouble: Trouble | None = None
    class_scores: Array | None = None  # [N, classes], from a detector that tells classes apart

    @classmethod
    def of(cls, boxes: Sequence[Box]) -> "Detections":
        """Boxes that are certain."""
        return cls(np.array(boxes, float).reshape(-1, 4), np.ones(len(boxes)))

    @classmethod
    def joined(cls, parts: Sequence["Detections"]) -> "Detections":
        return cls(np.vstack([part.boxes for part in parts]), np.concatenate([part.scores for part in parts]))

    @property
    def is_weak(self) -> Array:
        """A weak detection may continue a track, but begins none."""
        return self.scores < WEAK_SCORE

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, chosen: Array) -> "Detections":
        class_scores = None if self.class_scores is None else self.class_scores[chosen]
        return Detections(self.boxes[chosen], self.scores[chosen], self.ghosts, self.trouble, class_scores)


@dataclass(frozen=True)
class BoxTraits:
    """What the tracker and the crops need to know about a detector's boxes. The defaults are for exact ones."""

    evidence: float = 0.0  # the sum of scores that confirms a track
    jitters: bool = False  # so the filter's box is reported, not the detector's
    blobs: bool = False  # so objects may merge or come in pieces
    moving_camera: bool = False  # they are found from one too, so its motion is taken out of the tracks
    in_place: bool = False  # they stay where they are while what they show changes, as a display's digits do
    rim: float = 0.0  # pixels at their edge that are partly background, and are left out of crops


class TrackedObject(NamedTuple):
    track: int
    box: Box  # in whole pixels
    label: str | None
    score: float
    predicted: bool  # it is hidden or merged with another, and this is where it should be
    began: float  # the time of the frame in which it was first reported
    inner_box: Box  # to a fraction of a pixel, and without its rim: what crops are cut from
    crop: Array | None  # what the model last saw of it
    zones: tuple[str, ...] = ()  # those that hold its centre
    origin: tuple[Box, float] | None = None  # In its first report: where it was first seen, and how long ago.

    def to_json(self) -> dict[str, Any]:
        score = round(self.score, 3)
        return {"track": self.track, "box": self.box, "label": self.label, "score": score, "zones": self.zones}


class Change(NamedTuple):
    kind: Literal["began", "named", "changed", "ended"]
    object: TrackedObject


class Crossing(NamedTuple):
    line: str
    direction: Direction
    track: int
    label: str | None  # the track's best so far


class Entry(NamedTuple):
    """A track has come into a zone. The fields are in the order of a crossing's."""

    zone: str
    direction: Literal["entries"]
    track: int
    label: str | None


class Visit(NamedTuple):
    """A track has left a zone, or has ended in it."""

    zone: str
    track: int
    seconds: float


class PastReading(NamedTuple):
    text: str
    first: float  # It was on display from this many seconds after the camera's start, which is negative, until `last`.
    last: float


class Earlier(NamedTuple):
    """What a camera goes on from after a restart."""

    totals: dict[tuple[str, str, str], float]  # by line or zone, what is counted there, and label
    readings: dict[str, list[PastReading]]  # by zone, the oldest first


class TrackSummary(NamedTuple):
    track: int
    label: str | None  # its best
    score: float
    began: float
    ended: float
    zones: dict[str, float]  # the seconds spent in each
    crossings: dict[tuple[str, Direction], int]

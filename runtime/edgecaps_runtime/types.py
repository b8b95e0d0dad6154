"""The data types that pass between the stages of the pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgecaps_runtime.errors import UserError

Array = NDArray[Any]
Box = tuple[float, float, float, float]  # x1, y1, x2, y2, with x2 and y2 exclusive
Direction = Literal["in", "out"]
Counts = dict[str, dict[str, dict[str, float]]]  # by line or zone, by kind (such as "in" or "entries"), and by label

UNKNOWN = "unknown"  # stands for no label wherever a string is required
DEFAULT_FPS = 30.0
WEAK_SCORE = 0.5


class Size(NamedTuple):
    width: int
    height: int

    @classmethod
    def parse(cls, text: str | int) -> "Size":
        """Parses `8` or `WIDTHxHEIGHT`."""
        sides = str(text).lower().split("x")
        if len(sides) > 2 or not all(side.strip().isdecimal() and 4 <= int(side) <= 512 for side in sides):
            raise UserError(f"{text!r} is not a size. Write 8 or 9x10 (width x height), each side from 4 to 512.")
        return cls(int(sides[0]), int(sides[-1]))

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


class InputSides(NamedTuple):
    """A recognizer's input, without the batch dimension."""

    channels: int
    height: int
    width: int


class Shape(NamedTuple):
    """One object's crop. The crops of several frames are stacked vertically, with the newest on top."""

    channels: int
    height: int  # of the whole stack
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
    source: int = 0  # the source's position on the command line
    source_name: str = ""
    # The fields from `fps` to `wait_seconds` are for sinks and statistics. The pipeline reads none of them.
    fps: float = DEFAULT_FPS
    captured: float = 0.0  # time.monotonic() when it arrived
    clock: float = 0.0  # the Unix time at which it was filmed
    decode_seconds: float = 0.0
    live: bool = False
    wait_seconds: float = 0.0
    pixel_aspect: float = 1.0  # width / height. Boxes are in the pixels of `image`, and only crops get square ones.
    is_last: bool = False  # Its result ends the tracks. A live camera that comes back begins another stream.
    part: int | None = None  # which file of a folder of videos


class Trouble(str, Enum):
    """A reason why objects are missed in a frame."""

    DARK = "dark"
    FROZEN = "frozen"
    MOVED = "moved"
    PANNING = "panning"
    WEATHER = "weather"
    UNREADABLE = "unreadable"
    CROWDED = "crowded"


@dataclass(frozen=True)
class Detections:
    boxes: Array  # float [N, 4]
    scores: Array  # [N], from 0 to 1
    ghosts: Array | None = None  # [M, 4], where the background model still shows an object that has left
    trouble: Trouble | None = None
    class_scores: Array | None = None  # [N, classes], from a detector that tells classes apart
    kinds: Array | None = None  # int64 [N]. A box is never a part of one of another kind, as a bag is not of a person.

    @classmethod
    def of(cls, boxes: Sequence[Box]) -> "Detections":
        return cls(np.array(boxes, float).reshape(-1, 4), np.ones(len(boxes)))

    @classmethod
    def joined(cls, parts: Sequence["Detections"]) -> "Detections":
        boxes = np.vstack([part.boxes for part in parts])
        scores = np.concatenate([part.scores for part in parts])
        class_scores = _joined([part.class_scores for part in parts])
        return cls(boxes, scores, class_scores=class_scores, kinds=_joined([part.kinds for part in parts]))

    @property
    def is_weak(self) -> Array:
        """A weak detection is only shown if it continues a track, or travels."""
        return self.scores < WEAK_SCORE

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: Array) -> "Detections":
        class_scores = None if self.class_scores is None else self.class_scores[rows]
        kinds = None if self.kinds is None else self.kinds[rows]
        return Detections(self.boxes[rows], self.scores[rows], self.ghosts, self.trouble, class_scores, kinds)


def _joined(parts: Sequence[Array | None]) -> Array | None:
    given = [part for part in parts if part is not None]
    return np.concatenate(given) if given else None


@dataclass(frozen=True)
class BoxTraits:
    """What tracking and cropping must know of a detector's boxes. The defaults suit boxes without measurement error."""

    evidence: float = 0.0  # A track is confirmed once the scores of its detections add up to this.
    jitters: bool = False  # Results then show the Kalman filter's box instead of the detector's.
    blobs: bool = False  # The boxes are foreground blobs, so objects may merge or break into pieces.
    moving_camera: bool = False  # The camera may move, so the tracks are compensated for its motion.
    in_place: bool = False  # The boxes stay in place while their content changes, as the digits of a display do.
    rim: float = 0.0  # pixels at a box's edge that are partly background, and are left out of crops


class TrackedObject(NamedTuple):
    track: int
    box: Box  # in whole pixels
    label: str | None
    score: float
    predicted: bool  # It was not detected in this frame, or shares a blob with another object.
    began: float  # the time of the frame that first showed it
    inner_box: Box  # what crops are cut from: with sub-pixel precision, and without `BoxTraits.rim`
    crop: Array | None  # the latest that the recognizer classified
    zones: tuple[str, ...] = ()  # those that contain the box's centre
    origin: tuple[Box, float] | None = None  # when it is first shown: its first detection, and the seconds since then
    followed: bool = False  # The box is `predicted`, but optical flow or the latest search found the object.
    counted: bool = True  # false for a part of another object, and for what may be dust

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
    label: str | None


class Entry(NamedTuple):
    """A track's entry into a zone, which unpacks like a `Crossing`."""

    zone: str
    direction: Literal["entries"]
    track: int
    label: str | None


class Visit(NamedTuple):
    """A completed stay in a zone: the track has left the zone, or has ended inside it."""

    zone: str
    track: int
    seconds: float


class PastReading(NamedTuple):
    text: str
    # When it was on display, in seconds from the latest start. Both are negative.
    first: float
    last: float


class SavedState(NamedTuple):
    """What a camera resumes from after a restart."""

    totals: dict[tuple[str, str, str], float]  # by line or zone, kind of count, and label
    readings: dict[str, list[PastReading]]  # by zone, oldest first


class TrackSummary(NamedTuple):
    track: int
    label: str | None
    score: float
    began: float
    ended: float
    zones: dict[str, float]  # the seconds spent in each
    crossings: dict[tuple[str, Direction], int]

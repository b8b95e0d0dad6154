"""The data types that pass between the stages of the pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgecaps_runtime.errors import UserError

Array = NDArray[Any]
Box = tuple[float, float, float, float]  # A box is x1, y1, x2, y2. The x2 and y2 are exclusive.
Direction = Literal["in", "out"]
# The keys are, from the outside in: the line or zone, the kind of count (such as "in" or "entries"), and the label.
Counts = dict[str, dict[str, dict[str, float]]]

UNKNOWN = "unknown"  # This name stands for "no label" wherever a string is required.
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
    """The dimensions of a recognizer's input, without the batch dimension."""

    channels: int
    height: int
    width: int


class Shape(NamedTuple):
    """The shape of one object's crop. The crops of several frames are stacked vertically, with the newest on top."""

    channels: int
    height: int  # This is the total height of the stacked crops.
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
    index: int = 0  # The index counts dropped and damaged frames too.
    source: int = 0  # This is the position of the frame's source on the command line.
    source_name: str = ""
    # The fields from `fps` to `wait_seconds` are for sinks and statistics. The pipeline reads none of them.
    fps: float = DEFAULT_FPS
    captured: float = 0.0  # This is the value of time.monotonic() when the frame arrived.
    clock: float = 0.0  # This is the Unix time at which the frame was filmed.
    decode_seconds: float = 0.0
    live: bool = False
    wait_seconds: float = 0.0
    # This is a pixel's width / height. Boxes are measured in the pixels of `image`, and only crops are resampled to
    # square pixels.
    pixel_aspect: float = 1.0
    is_last: bool = False  # This marks a source's last frame, whose result also ends the source's tracks.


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
    # [M, 4]: Ghosts are places where the background model still shows an object that has left.
    ghosts: Array | None = None
    trouble: Trouble | None = None
    class_scores: Array | None = None  # [N, classes], from a detector that tells classes apart
    kinds: Array | None = None  # int64 [N]. A box is never a part of one of another kind, as a bag is not of a person.

    @classmethod
    def of(cls, boxes: Sequence[Box]) -> "Detections":
        """Returns detections of these boxes, each with a score of 1."""
        return cls(np.array(boxes, float).reshape(-1, 4), np.ones(len(boxes)))

    @classmethod
    def joined(cls, parts: Sequence["Detections"]) -> "Detections":
        boxes = np.vstack([part.boxes for part in parts])
        scores = np.concatenate([part.scores for part in parts])
        class_scores = _joined([part.class_scores for part in parts])
        return cls(boxes, scores, class_scores=class_scores, kinds=_joined([part.kinds for part in parts]))

    @property
    def is_weak(self) -> Array:
        """Returns a mask of the low-score detections, which are only reported if they continue a track or travel."""
        return self.scores < WEAK_SCORE

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, chosen: Array) -> "Detections":
        class_scores = None if self.class_scores is None else self.class_scores[chosen]
        kinds = None if self.kinds is None else self.kinds[chosen]
        return Detections(self.boxes[chosen], self.scores[chosen], self.ghosts, self.trouble, class_scores, kinds)


def _joined(parts: Sequence[Array | None]) -> Array | None:
    given = [part for part in parts if part is not None]
    return np.concatenate(given) if given else None


@dataclass(frozen=True)
class BoxTraits:
    """The properties of a detector's boxes that tracking and cropping depend on.

    The defaults suit boxes that have no measurement error.
    """

    evidence: float = 0.0  # A track is confirmed once the scores of its detections add up to this value.
    jitters: bool = False  # The boxes jitter, so the Kalman filter's box is reported instead of the detector's.
    blobs: bool = False  # The boxes are foreground blobs, so objects may merge or break into pieces.
    # The detector also works on a moving camera, so the tracks are compensated for camera motion.
    moving_camera: bool = False
    in_place: bool = False  # The boxes stay in place while their content changes, as the digits of a display do.
    rim: float = 0.0  # This many pixels at a box's edge are partly background, and are left out of crops.


class TrackedObject(NamedTuple):
    track: int
    box: Box  # in whole pixels
    label: str | None
    score: float
    # The object was not detected in this frame, or shares a blob with another object, so the box is only a prediction.
    predicted: bool
    began: float  # This is the time of the frame in which the track was first reported.
    # Crops are cut from this box, which has sub-pixel precision and excludes the `BoxTraits.rim` pixels at its edge.
    inner_box: Box
    crop: Array | None  # This is the last crop of the object that the recognizer classified.
    zones: tuple[str, ...] = ()  # These are the names of the zones that contain the box's centre.
    # Only a track's first report has an origin: the box in which the object was first detected, and the seconds that
    # have passed since then.
    origin: tuple[Box, float] | None = None
    followed: bool = False  # The box is `predicted`, but optical flow found the object there.
    counted: bool = True  # False for a part of another object, and for what may be dust.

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
    """A track's entry into a zone. The fields are in the same order as the fields of `Crossing`."""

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
    # The text was on display from `first` until `last`. Both are in seconds relative to the start of the current run.
    # They are negative, because the text was shown before that start.
    first: float
    last: float


class SavedState(NamedTuple):
    """The state that a camera resumes from after a restart."""

    totals: dict[tuple[str, str, str], float]  # A key is a line or zone, the kind of count, and a label.
    readings: dict[str, list[PastReading]]  # Each zone's readings are listed oldest first.


class TrackSummary(NamedTuple):
    track: int
    label: str | None
    score: float
    began: float
    ended: float
    zones: dict[str, float]  # This maps each zone to the seconds spent in it.
    crossings: dict[tuple[str, Direction], int]

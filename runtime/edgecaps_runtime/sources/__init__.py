"""Where frames come from."""

from dataclasses import dataclass
from typing import Protocol

from edgecaps_runtime.arrays import Array

DEFAULT_FPS = 30.0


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


class Source(Protocol):
    name: str  # safe to show: holds no password
    live: bool  # a live source is reconnected, and drops the frames that come too fast
    fps: float

    def open(self) -> None:
        """Connect, or raise UserError."""

    def read(self) -> Array | None:
        """The next BGR image, or None when the source has ended or failed."""

    def close(self) -> None: ...

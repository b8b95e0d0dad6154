"""Where frames come from."""

from typing import NamedTuple, Protocol

from edgecaps_runtime.types import Array

STALL_SECONDS = 5  # without a frame, after which a live source is reconnected
FIRST_FRAME_SECONDS = 20  # A camera's next key frame may be far off, and GStreamer may have to index its plugins.


class Decoded(NamedTuple):
    image: Array  # BGR
    timestamp: float | None = None  # the stream's own, in seconds from any start
    lost: int = 0  # frames just before it that could not be decoded
    pixel_aspect: float = 1.0  # a pixel's width / height


class Source(Protocol):
    name: str  # safe to show: holds no password
    live: bool  # a live source is reconnected, and drops the frames that come too fast
    fps: float

    def open(self) -> None:
        """Connect, or raise UserError."""

    def read(self) -> Decoded | None:
        """The next frame, or None at the end. Raises UserError where it knows that the source failed."""

    def close(self) -> None: ...

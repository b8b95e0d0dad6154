"""Sources: the cameras, streams and files that frames come from."""

from typing import NamedTuple, Protocol

from edgecaps_runtime.types import Array

STALL_SECONDS = 5  # A live source is reconnected after this long without a frame.
# The first frame may take this long. A camera's next key frame may be many seconds away, and GStreamer may have to
# index its plugins.
FIRST_FRAME_SECONDS = 20


class Decoded(NamedTuple):
    image: Array  # BGR
    timestamp: float | None = None  # This is the stream's own timestamp, in seconds from an arbitrary start.
    lost: int = 0  # This many frames just before this frame could not be decoded.
    pixel_aspect: float = 1.0  # a pixel's width / height


class Source(Protocol):
    name: str  # The name holds no password, so it is safe to show.
    # A live source is reconnected when it fails, and its frames are dropped when they come faster than the loop takes
    # them.
    live: bool
    fps: float

    def open(self) -> None:
        """Connects to the source, or raises UserError."""

    def read(self) -> Decoded | None:
        """Returns the next frame, or None at the end. Raises UserError if the source is known to have failed."""

    def close(self) -> None: ...

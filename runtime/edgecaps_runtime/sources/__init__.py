"""Sources: the cameras, streams and files that frames come from.

The modules of this folder use these terms:

- A live source is a camera or a network stream. A file is recorded input: a video, an image or a folder of frames.
- A route is one way to decode a source, such as GStreamer or FFmpeg.
- The loop is the main loop, which takes frames from the sources and passes them to the models.
- A feed is the thread that reads one source, with the frames that the thread has ready for the loop.
- An address is a URL, which may include a login.
- A reason is the part of an error message that says what went wrong, without the source's name or any advice.
"""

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

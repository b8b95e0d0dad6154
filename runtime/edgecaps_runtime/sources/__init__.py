"""Sources: the cameras, streams and files that frames come from."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from typing import NamedTuple, Protocol

from edgecaps_runtime.types import Array

STALL_SECONDS = 5  # A live source is reconnected after this long without a frame.
FIRST_FRAME_SECONDS = 20  # A camera's next key frame may be seconds away, and GStreamer may have to index its plugins.
EARLIEST_YEAR = 1990  # A camera whose clock was never set writes the year 1904 or 1970 as a video's creation time.


class Start(NamedTuple):
    clock: float  # Unix time
    by: str  # where the time came from, as the user is told
    is_guess: bool = False


class Decoded(NamedTuple):
    image: Array  # BGR
    timestamp: float | None = None  # the stream's own, in seconds from an arbitrary start
    lost: int = 0  # how many frames just before this one could not be decoded
    pixel_aspect: float = 1.0  # a pixel's width / height
    part: int | None = None  # which file of a folder. `timestamp` then counts from the start of its first file.


DecodedFrames = Generator[Decoded, None, None]


class Source(Protocol):
    name: str  # safe to show, since it holds no password
    live: bool  # A live source is reconnected when it fails, and frames that the loop has no time for are dropped.
    fps: float

    def open(self) -> None:
        """Raises UserError if the source cannot be opened."""

    def read(self) -> Decoded | None:
        """Returns the next frame, or None at the end. Raises UserError if the source is known to have failed."""

    def close(self) -> None: ...


class GeneratorSource(ABC):
    """A source that is written as one generator. Opening runs it to its first frame, and closing runs its cleanup."""

    _frames: DecodedFrames | None = None
    _unread: Decoded | None = None

    @abstractmethod
    def frames(self) -> DecodedFrames: ...

    def open(self) -> None:
        self._frames = self.frames()
        self._unread = next(self._frames, None)

    def read(self) -> Decoded | None:
        decoded = self._unread or (next(self._frames, None) if self._frames else None)
        self._unread = None
        return decoded

    def close(self) -> None:
        if self._frames:
            self._frames.close()

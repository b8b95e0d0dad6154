"""Where frames come from."""

from typing import Protocol

from edgecaps_runtime.types import Array

STALL_SECONDS = 5  # without a frame, after which a live source is reconnected


class Source(Protocol):
    name: str  # safe to show: holds no password
    live: bool  # a live source is reconnected, and drops the frames that come too fast
    fps: float

    def open(self) -> None:
        """Connect, or raise UserError."""

    def read(self) -> Array | None:
        """The next BGR image, or None at the end. Raises UserError where it knows that the source failed."""

    def close(self) -> None: ...

"""Selection of the frames with the most errors."""

from collections.abc import Callable
from dataclasses import dataclass

from edgecaps.evaluation.tracks import FrameErrors
from edgecaps_runtime.types import Frame

# This many frames are kept for each kind of error.
MOMENTS = 6
# Frames kept from one clip are at least this many seconds apart, so that they do not all show the same event.
MIN_GAP_SECONDS = 2.0

_KINDS: dict[str, Callable[[FrameErrors], int]] = {
    "Missed": lambda errors: len(errors.missed),
    "False": lambda errors: len(errors.false),
    "Misnamed": lambda errors: len(errors.misnamed),
    "Track changed": lambda errors: len(errors.switched),
}


@dataclass(frozen=True)
class Moment:
    clip: str
    frame: Frame
    errors: FrameErrors
    count: int


class WorstMoments:
    def __init__(self, *, one_a_clip: bool) -> None:
        self.by_kind: dict[str, list[Moment]] = {kind: [] for kind in _KINDS}
        self._one_a_clip = one_a_clip

    def add(self, clip: str, frame: Frame, errors: FrameErrors) -> None:
        for kind, kept in self.by_kind.items():
            if not (count := _KINDS[kind](errors)):
                continue
            rivals = [
                m for m in kept if m.clip == clip and (self._one_a_clip or frame.time - m.frame.time < MIN_GAP_SECONDS)
            ]
            if all(count > rival.count for rival in rivals):
                others = [moment for moment in kept if not any(moment is rival for rival in rivals)]
                kept[:] = sorted([*others, Moment(clip, frame, errors, count)], key=lambda m: -m.count)[:MOMENTS]

"""Selection of the frames with the most errors."""

from dataclasses import dataclass

from edgecaps.evaluation.tracks import FrameErrors
from edgecaps_runtime.types import Frame

MOMENTS = 6  # kept for each kind of error
MIN_GAP_SECONDS = 2.0  # between the moments of one clip, so that they do not all show the same event
_KINDS = "Missed", "False", "Misnamed", "Track changed"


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
        counts = len(errors.missed), len(errors.false), len(errors.misnamed), len(errors.switched)
        for kept, count in zip(self.by_kind.values(), counts, strict=True):
            if count:
                self._offer(kept, Moment(clip, frame, errors, count))

    def _offer(self, kept: list[Moment], new: Moment) -> None:
        def is_rival(old: Moment) -> bool:
            return old.clip == new.clip and (self._one_a_clip or new.frame.time - old.frame.time < MIN_GAP_SECONDS)

        if all(new.count > old.count for old in kept if is_rival(old)):
            others = [old for old in kept if not is_rival(old)]
            kept[:] = sorted([*others, new], key=lambda moment: -moment.count)[:MOMENTS]

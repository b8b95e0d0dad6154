"""A confirmed track outside the kernels: the tracker's row, its label, and what results have said of it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from edgecaps_runtime.tracking.labels import Votes
from edgecaps_runtime.types import Array, Box, Change, TrackedObject


class Row(NamedTuple):
    """The fields of `TRACK` that results need, as plain Python values."""

    box: Box
    start: Box
    id: int
    misses: int
    detection: int
    began: float
    last_seen: float
    travel: float
    has_travelled: bool
    is_followed: bool
    is_merged: bool
    is_part: bool
    is_duplicate: bool


def confirmed_rows(tracks: Array) -> list[Row]:
    columns = [tracks[name].tolist() for name in Row._fields]
    rows = zip(*columns, strict=True)
    return [Row(tuple(box), start, track_id, *rest) for box, start, track_id, *rest in rows if track_id]


@dataclass
class ConfirmedTrack:
    row: Row
    votes: Votes = field(default_factory=Votes)
    crop: Array | None = None  # the latest that was classified
    last_shown: TrackedObject | None = None
    was_named: bool = False

    def show(self, found: TrackedObject) -> list[Change]:
        """Notes that a result shows the track as `found`, and returns what that changes."""
        changes = [] if self.last_shown else [Change("began", found)]
        last_label = self.last_shown.label if self.last_shown else None
        if found.label != last_label:
            changes.append(Change("changed" if self.was_named else "named", found))
            self.was_named = True
        self.last_shown = found
        return changes

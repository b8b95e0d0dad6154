"""What the rest of the pipeline makes of each track: which to report, and which to keep out of the background."""

from typing import NamedTuple

import numpy as np

from edgecaps_runtime.kernels import kernel
from edgecaps_runtime.tracking.table import Tracks
from edgecaps_runtime.types import Array, Box, Size


class RoleRules(NamedTuple):
    # Only confident tracks are masked out of the background update. Otherwise a false track would never be absorbed.
    confidence: float = 0.55
    max_misses: int = 3
    absorb_after: float = 3.0  # What appeared and never travelled becomes background after so many seconds at rest.
    returned: float = 0.5  # A track that rests within so many sizes of its start is absorbed too, as a likely ghost.
    coast: float = 0.26  # An object that is not seen is reported where it should be, for so many seconds.
    still_coast: float = 0.07  # This applies instead if it has never travelled.
    coast_age: float = 0.5  # A coasting object must have been followed for so many seconds.
    edge: float = 2.0  # Within so many pixels of the frame's edge, it has probably left.


RULES = RoleRules()


class Confirmed(NamedTuple):
    """The part of a confirmed track's row that results are made of, as Python's own numbers."""

    box: Box
    start: Box
    id: int
    misses: int
    detection: int
    began: float
    last_seen: float
    has_travelled: bool
    is_merged: bool
    has_reappeared: bool


def confirmed(tracks: Array) -> list[Confirmed]:
    rows = zip(*(tracks[name].tolist() for name in Confirmed._fields), strict=True)
    return [Confirmed(tuple(box), start, *rest) for box, start, *rest in rows if rest[0]]


def is_shown(track: Confirmed, time: float, view: Size) -> bool:
    if not track.misses:
        return True
    x1, y1, x2, y2 = track.box
    if min(x1, y1, view.width - x2, view.height - y2) < RULES.edge or track.last_seen - track.began < RULES.coast_age:
        return False
    return time - track.last_seen <= (RULES.coast if track.has_travelled else RULES.still_coast)


def foreground_boxes(tracks: Array, time: float) -> Array:
    """[N, 4]: the objects that the background must not learn."""
    return _boxes(tracks, time, False, RULES)


def stale_boxes(tracks: Array, time: float) -> Array:
    """[N, 4]: what has become background. An object that came and stopped never does, however long it waits."""
    return _boxes(tracks, time, True, RULES)


@kernel
def _boxes(tracks: Tracks, time: float, wants_stale: bool, rules: RoleRules) -> Array:
    """The boxes [N, 4] of those of the tracks [T] that are stale, or else of those that are foreground."""
    boxes, count = np.empty((len(tracks), 4)), 0
    for track in tracks:
        is_stale = (
            not track.has_travelled or track.travel < rules.returned
        ) and track.last_moved < time - rules.absorb_after
        is_trusted = track.id > 0 and track.misses <= rules.max_misses and track.confidence > rules.confidence
        is_foreground = is_trusted and (track.has_travelled or not track.is_in_clutter)
        for side in range(4):
            boxes[count, side] = track.box[side]
        count += is_stale if wants_stale else is_foreground
    return boxes[:count]

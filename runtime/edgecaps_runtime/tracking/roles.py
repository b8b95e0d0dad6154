"""The rules for which tracks are reported, masked out of the background update, or absorbed into the background."""

from typing import NamedTuple

import numpy as np

from edgecaps_runtime.kernels import kernel
from edgecaps_runtime.tracking.table import Tracks
from edgecaps_runtime.types import Array, Box, Size


class RoleRules(NamedTuple):
    # Only tracks whose confidence is above this are masked out of the background update. Otherwise a false track would
    # never be absorbed.
    confidence: float = 0.55
    max_misses: int = 3
    # A track that has never travelled is absorbed into the background after this many seconds at rest.
    absorb_after: float = 3.0
    # A track that has travelled is absorbed too if it comes to rest within this many sizes of its start. Such a track
    # is probably a ghost: a false blob at a place where the background still shows an object that has left.
    returned: float = 0.5
    coast: float = 0.26  # An undetected object is reported at its predicted position for this many seconds.
    still_coast: float = 0.07  # This replaces `coast` for an object that has never travelled.
    coast_age: float = 0.5  # An undetected object is only reported if it was tracked for at least this many seconds.
    edge: float = 2.0  # An undetected object within this many pixels of the frame's edge has probably left.


RULES = RoleRules()


class Confirmed(NamedTuple):
    """The fields of a confirmed track that results are built from, as plain Python values."""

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
    """Returns the boxes [N, 4] of the objects that are masked out of the background update."""
    return _boxes(tracks, time, False, RULES)


def stale_boxes(tracks: Array, time: float) -> Array:
    """Returns the boxes [N, 4] of the tracks that should be absorbed into the background.

    An object that travelled to its place and then stopped is never absorbed, however long it waits.
    """
    return _boxes(tracks, time, True, RULES)


@kernel
def _boxes(tracks: Tracks, time: float, wants_stale: bool, rules: RoleRules) -> Array:
    """Returns boxes [N, 4] of the `tracks` [T].

    They are the boxes that `stale_boxes` returns if `wants_stale` is set, and else those of `foreground_boxes`.
    """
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

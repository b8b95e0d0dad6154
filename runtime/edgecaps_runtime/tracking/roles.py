"""The rules for which tracks are shown, counted, kept out of the background, or absorbed into it."""

from typing import NamedTuple

import numpy as np

from edgecaps_runtime.kernels import kernel
from edgecaps_runtime.tracking.confirmed import Row
from edgecaps_runtime.tracking.state import Tracks
from edgecaps_runtime.types import Array, Size


class Roles(NamedTuple):
    # A track that has travelled is shown for `coast` seconds after its last detection, or for `bridge` seconds if it
    # is followed. A blob's track never gets `bridge`, since a blob only vanishes when its object is hidden.
    coast: float = 0.26
    bridge: float = 1.0
    # Dust and insects near the lens are gone within this many seconds, and move by more sizes a second than a vehicle.
    dust_life: float = 0.75
    dust_speed: float = 12.0
    confidence: float = 0.55  # A less confident track is not kept out of the background, or a false one would last.
    absorb_after: float = 3.0  # seconds at rest, for a track that has not travelled
    returned: float = 0.5  # A track that rests this near its start is probably the ghost of an object that has left.


RULES = Roles()


def is_shown(track: Row, time: float, view: Size, is_blob: bool) -> bool:
    if not track.misses:
        return True
    if track.is_part or not track.has_travelled:
        return False
    if track.is_followed:
        return time - track.last_seen <= (RULES.coast if is_blob else RULES.bridge)
    x1, y1, x2, y2 = track.box
    has_left = min(x1, y1, view.width - x2, view.height - y2) < 2
    return time - track.last_seen <= RULES.coast and not has_left


def is_counted(track: Row, is_blob: bool) -> bool:
    """A track that is counted later is counted from its start, so waiting loses no crossing."""
    age = track.last_seen - track.began
    may_be_dust = is_blob and age < RULES.dust_life and track.travel > RULES.dust_speed * age
    return not (may_be_dust or track.is_duplicate)


@kernel
def background_boxes(tracks: Tracks, time: float, rules: Roles) -> tuple[Array, Array]:
    """Returns the boxes [N, 4] to keep out of the background, and those [M, 4] to absorb into it."""
    objects = np.empty((len(tracks), 4))
    stale = np.empty((len(tracks), 4))
    object_count = stale_count = 0
    for track in tracks:
        for side in range(4):  # The box stays in a list only if that list's count then rises.
            objects[object_count, side] = stale[stale_count, side] = track.box[side]
        if track.id and track.confidence > rules.confidence:
            object_count += 1
        # An object that travelled to its place and then stopped is never absorbed, however long it waits.
        is_at_start = not track.has_travelled or track.travel < rules.returned
        if is_at_start and track.last_moved < time - rules.absorb_after:
            stale_count += 1
    return objects[:object_count], stale[:stale_count]

"""The rules for confirming a tentative track and for ending a track."""

from typing import NamedTuple

import numpy as np

from edgecaps_runtime.kernels import kernel
from edgecaps_runtime.tracking.table import Tracks
from edgecaps_runtime.types import Array


class Lifetime(NamedTuple):
    # A confirmed track that is no longer detected is kept for `min_memory` seconds plus twice the time for which it was
    # tracked, but for at most `memory` seconds.
    memory: float = 2.0
    min_memory: float = 0.2
    faded: float = 0.3  # A track ends when its confidence falls below this.
    # A blob whose size is at most `speck` pixels counts as noise until it has moved by `speck_travel` sizes.
    speck: float = 7.0
    speck_travel: float = 0.6
    # A track that has `is_in_clutter` set ends once it is more than `tentative` seconds old, or more than `doubted`
    # seconds old if it is confirmed. The track is kept if it has moved away from its start at an average of at least
    # `progress` sizes a second.
    progress: float = 0.4
    tentative: float = 2.0
    doubted: float = 1.0


@kernel
def find_ended(tracks: Tracks, time: float, width: int, height: int, rules: Lifetime) -> Array:
    """Returns a mask of the tracks [T] that end at this time. `width` and `height` are those of the frame."""
    is_ended = np.empty(len(tracks), np.bool_)
    for row in range(len(tracks)):
        track = tracks[row]
        age, x, y = track.last_seen - track.began, (track.box[0] + track.box[2]) / 2, (track.box[1] + track.box[3]) / 2
        if (
            track.is_in_clutter
            and track.travel < rules.progress * age
            and age > (rules.doubted if track.id else rules.tentative)
        ):
            is_ended[row] = True
        elif not track.misses:
            is_ended[row] = track.confidence < rules.faded
        elif track.id and 0 < x < width and 0 < y < height:
            is_ended[row] = time - track.last_seen > min(rules.min_memory + 2 * age, rules.memory)
        else:
            is_ended[row] = track.misses > 1
    return is_ended


@kernel
def find_proven(tracks: Tracks, evidence: float, are_blobs: bool, rules: Lifetime) -> Array:
    """Returns a mask of the tentative tracks, among the `tracks` [T], that are ready to be confirmed."""
    is_proven = np.empty(len(tracks), np.bool_)
    for row in range(len(tracks)):
        track = tracks[row]
        is_speck = are_blobs and track.size <= rules.speck and track.travel <= rules.speck_travel
        is_proven[row] = (
            not track.id and track.evidence >= evidence and not (is_speck or track.is_in_clutter or track.is_undersized)
        )
    return is_proven

"""The rules for confirming a tentative track and for ending a track."""

from typing import NamedTuple

import numpy as np

from edgecaps_runtime.kernels import kernel
from edgecaps_runtime.tracking.state import Tracks
from edgecaps_runtime.types import Array


class Lifetime(NamedTuple):
    # A confirmed track outlives its last detection by `min_memory` seconds plus twice its age, up to `memory`.
    memory: float = 2.0
    min_memory: float = 0.2
    followed_memory: float = 1.0  # Even a tentative track waits this long for a detection while it is followed.
    part_memory: float = 0.1  # An undetected part would otherwise ride along on its object, and be counted too.
    # A track that has been still for `rest` seconds ends if its confidence is under `faded`. If another object hides
    # it, it waits for up to `max_hidden` seconds.
    rest: float = 0.5
    faded: float = 0.3
    max_hidden: float = 60.0
    weak_travel: float = 2.0  # A track that has had only weak detections is an object once it has come this far.
    # In rain and noise, unrelated blobs line up by chance. So the evidence that a track needs is multiplied by
    # 1 + failure_weight * log(1 + the tentative tracks that end in a frame), averaged at `failure_rate`.
    failure_weight: float = 0.5
    failure_rate: float = 0.3


@kernel
def find_ended(tracks: Tracks, time: float, width: int, height: int, are_blobs: bool, rules: Lifetime) -> Array:
    """Returns a mask of the tracks [T] that end now, in a frame of `width` and `height`."""
    is_ended = np.empty(len(tracks), np.bool_)
    for row in range(len(tracks)):
        track = tracks[row]
        is_at_rest = track.last_alone - track.last_moved > rules.rest
        if not track.misses:
            is_ended[row] = is_at_rest and track.confidence < rules.faded
            continue
        if track.id and is_at_rest and track.cover > 0.25 and time - track.last_seen < rules.max_hidden:
            track.last_hidden = time
            for side in range(4):  # The edge of what hides it would push it along.
                track.box[side] = track.patch_box[side]
            track.velocity[0] = track.velocity[1] = track.covariance = track.velocity_variance = 0
        memory = rules.followed_memory if track.is_followed and not are_blobs else 0.0
        if track.id:
            memory = max(memory, min(rules.min_memory + 2 * (track.last_seen - track.began), rules.memory))
        if track.is_part and not is_at_rest:
            memory = min(memory, rules.part_memory)
        is_inside = 0 < track.box[0] + track.box[2] < 2 * width and 0 < track.box[1] + track.box[3] < 2 * height
        if not is_inside:
            memory = 0.0
        is_ended[row] = track.misses > 1 and time - max(track.last_seen, track.last_hidden) >= memory
    return is_ended


@kernel
def find_proven(tracks: Tracks, evidence: float, weak: float, waits_for_parts: bool, rules: Lifetime) -> Array:
    """Returns a mask of the tentative tracks [T] that are ready to be confirmed."""
    is_proven = np.empty(len(tracks), np.bool_)
    for row in range(len(tracks)):
        track = tracks[row]
        is_object = track.best_score >= weak or track.travel > rules.weak_travel
        is_doubted = track.is_undersized or (waits_for_parts and (track.is_part or track.is_duplicate))
        is_proven[row] = not track.id and track.evidence >= evidence and is_object and not is_doubted
    return is_proven

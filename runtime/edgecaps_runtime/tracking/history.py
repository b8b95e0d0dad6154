"""What each track has shown so far: how sure its detections were, and how far it has moved."""

import math
from typing import NamedTuple

from edgecaps_runtime.kernels import Matrix, Vector, helper, kernel
from edgecaps_runtime.tracking.table import Indices, Tracks
from edgecaps_runtime.types import Array


class Movement(NamedTuple):
    """Distances are in sizes of the object."""

    travel: float = 0.75  # From its start, after which a track has travelled.
    step: float = 0.3  # A shorter move is jitter.
    growth: float = 1.3  # A lorry that reaches out of the picture moves by growing or shrinking by this factor of area.
    jump: float = 0.7  # Any two raindrops make a longer first step, so it is no evidence until a third keeps it up.
    hidden: float = 0.3  # After so many seconds unseen, a track may have passed to another object.
    confidence_time: float = 0.5  # The confidence is a mean over so many seconds.


@helper
def _distance(before: Array, after: Array) -> float:
    """As far as both opposite sides have gone, so that growing is no movement."""
    across = abs(after[0] + after[2] - before[0] - before[2]) - abs(after[2] - after[0] - before[2] + before[0])
    down = abs(after[1] + after[3] - before[1] - before[3]) - abs(after[3] - after[1] - before[3] + before[1])
    return math.hypot(max(across, 0), max(down, 0)) / 2


@kernel
def note_sightings(
    tracks: Tracks, matches: Indices, boxes: Matrix, scores: Vector, time: float, rules: Movement
) -> None:
    """Counts a hit for each track [T] with a match [T] among the `scores` [D]. `boxes` [T, 4] are the measured ones."""
    for row in range(len(tracks)):
        track = tracks[row]
        track.has_reappeared = False
        if matches[row] < 0:
            continue
        if not track.is_merged:
            score, unseen = scores[matches[row]], time - track.last_seen
            if track.hits != 1 or _distance(track.box, boxes[row]) < rules.jump * track.size:
                track.evidence += score
            track.has_reappeared = track.misses > 1 and unseen > rules.hidden
            track.confidence += (score - track.confidence) * (
                min(unseen / rules.confidence_time, 0.5) if track.hits else 1
            )
            track.last_alone = time
        if not track.hits:
            track.began = track.last_moved = time
            for side in range(4):
                track.start[side] = track.rest[side] = boxes[row, side]
        track.hits, track.misses, track.last_seen = track.hits + 1, 0, time


@kernel
def note_movement(tracks: Tracks, time: float, rules: Movement) -> None:
    """Updates the travel of the tracks [T] that were seen in this frame, once their filters have been corrected."""
    for track in tracks:
        if track.misses:
            continue
        track.travel = _distance(track.start, track.box) / track.size
        track.has_travelled |= track.travel > rules.travel
        growth = track.size**2 / max((track.rest[2] - track.rest[0]) * (track.rest[3] - track.rest[1]), 25)
        if _distance(track.rest, track.box) > rules.step * track.size or not 1 / rules.growth < growth < rules.growth:
            track.last_moved = time
            for side in range(4):
                track.rest[side] = track.box[side]

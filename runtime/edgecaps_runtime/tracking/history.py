"""Each track's running statistics: the scores of its detections, and how far it has moved."""

import math
from typing import NamedTuple

from edgecaps_runtime.kernels import Matrix, Vector, helper, kernel
from edgecaps_runtime.tracking.table import Indices, Tracks
from edgecaps_runtime.types import Array


class Movement(NamedTuple):
    """The thresholds for a track's movement. Distances are in multiples of the object's size."""

    travel: float = 0.75  # A track counts as having travelled once it has been this far from its start.
    step: float = 0.3  # A move that is shorter than this is jitter, and does not count as movement.
    # A change of area by this factor also counts as movement. A lorry that is partly outside the picture only grows or
    # shrinks as it moves.
    growth: float = 1.3
    # If a track's second detection is further than this from its first, the second detection adds no evidence. Two
    # unrelated raindrops could look like one object that moves so far, so a third detection must continue the motion.
    jump: float = 0.7
    # A track that was undetected for more than this many seconds may have switched to another object.
    hidden: float = 0.3
    confidence_time: float = 0.5  # A track's confidence is a moving average over this many seconds.


@helper
def _distance(before: Array, after: Array) -> float:
    """Returns the distance that a box has moved.

    Only the shift that two opposite sides have in common counts, so a box that merely grows has not moved.
    """
    across = abs(after[0] + after[2] - before[0] - before[2]) - abs(after[2] - after[0] - before[2] + before[0])
    down = abs(after[1] + after[3] - before[1] - before[3]) - abs(after[3] - after[1] - before[3] + before[1])
    return math.hypot(max(across, 0), max(down, 0)) / 2


@kernel
def note_sightings(
    tracks: Tracks, matches: Indices, boxes: Matrix, scores: Vector, time: float, rules: Movement
) -> None:
    """Records a hit for each of the tracks [T] that was matched, and updates its evidence and confidence.

    `matches` [T] are indices into the detections' `scores` [D]. `boxes` [T, 4] are the measured boxes.
    """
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
    """Updates how far each of the tracks [T] that were detected in this frame has moved.

    Call this after the Kalman update step.
    """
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

"""Each track's running statistics: the scores of its detections, and how far it has moved."""

import math
from typing import NamedTuple

from edgecaps_runtime.kernels import Indices, Matrix, Vector, helper, kernel
from edgecaps_runtime.tracking.state import Tracks
from edgecaps_runtime.types import Array


class Sightings(NamedTuple):
    travel: float = 0.75  # A track has travelled once it has been this far from its start.
    step: float = 0.3  # A shorter move is jitter.
    growth: float = 1.3  # A lorry that is partly outside the picture only changes its area as it moves.
    jump: float = 0.7  # A second detection this far from its prediction may be unrelated, so it adds no evidence.
    memory: float = 0.5  # seconds, of the moving averages


@helper
def _distance(before: Array, after: Array) -> float:
    """Returns the shift that two opposite sides have in common, so that a box that merely grows has not moved."""
    across = abs(after[0] + after[2] - before[0] - before[2]) - abs(after[2] - after[0] - before[2] + before[0])
    down = abs(after[1] + after[3] - before[1] - before[3]) - abs(after[3] - after[1] - before[3] + before[1])
    return math.hypot(max(across, 0), max(down, 0)) / 2


@kernel
def note_hits(
    tracks: Tracks, boxes: Matrix, scores: Vector, kinds: Indices, time: float, seconds: float, rules: Sightings
) -> None:
    """Updates the tracks [T] from their measured `boxes` [T, 4], and the detections' `scores` [D] and `kinds` [D]."""
    for row in range(len(tracks)):
        track = tracks[row]
        score = scores[track.detection] if track.detection >= 0 else 0.0
        track.support += (score - track.support) * min(seconds / rules.memory, 0.5)
        if track.detection < 0:
            continue
        if not track.hits:
            track.began = track.last_moved = time
            track.confidence = track.support = score
            for side in range(4):
                track.start[side] = track.rest[side] = boxes[row, side]
        if not track.is_merged:
            if track.hits != 1 or _distance(track.box, boxes[row]) < rules.jump * track.size:
                track.evidence += score
            track.confidence += (score - track.confidence) * min((time - track.last_seen) / rules.memory, 0.5)
            track.best_score = max(track.best_score, score)
            track.kind = kinds[track.detection]
            track.last_alone = time
        track.hits += 1
        track.misses = 0
        track.last_seen = time


@kernel
def note_movement(tracks: Tracks, time: float, rules: Sightings) -> None:
    """Updates how far the detected tracks [T] have moved, after the Kalman filter's correction."""
    for track in tracks:
        if track.misses:
            continue
        track.travel = _distance(track.start, track.box) / track.size
        track.has_travelled |= track.travel > rules.travel
        if track.is_merged:  # Its box is only a guess, which the other object drags along.
            continue
        growth = track.size**2 / max((track.rest[2] - track.rest[0]) * (track.rest[3] - track.rest[1]), 25)
        if _distance(track.rest, track.box) > rules.step * track.size or not 1 / rules.growth < growth < rules.growth:
            track.last_moved = time
            for side in range(4):
                track.rest[side] = track.box[side]

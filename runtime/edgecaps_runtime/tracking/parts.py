"""One object, one track: recognition of the boxes and tracks that are only a part of another object."""

import math
from typing import NamedTuple

import numpy as np

from edgecaps_runtime.kernels import Flags, Indices, Matrix, MatrixOut, Vector, helper, kernel
from edgecaps_runtime.tracking.state import Tracks
from edgecaps_runtime.types import Array, Box


class Parts(NamedTuple):
    overlap: float = 0.5  # of the smaller box. Any overlap will do for a box with under `crumb` of the other's area.
    # The blobs of one object do not overlap: a lamp, a shadow or a roof is a smaller blob within this many sizes.
    gap: float = 0.25
    ratio: float = 0.7  # A blob is smaller if it has under this share of the other's area.
    pace: float = 0.5  # Velocities are alike within this share of the speed, plus this many sizes a second.
    drift: float = 0.2
    duplicate: float = 0.5  # share of a track's life. Two objects that only meet for a while stay two.
    piece: float = 0.6  # An unmatched blob is a piece of a track whose box covers more than this share of the blob.
    # Vehicles that arrived as one blob may separate later. So a piece of over `crumb` times the area of its track's
    # blob must, with that blob, fill `compact` of the box around both. Markings may split a `tiny` object in any way.
    crumb: float = 0.15
    compact: float = 0.8
    tiny: float = 17.0  # pixels


@helper
def _area(box: Array | Box) -> float:
    return float((box[2] - box[0]) * (box[3] - box[1]))


@helper
def _shared(first: Array, second: Array) -> tuple[float, float]:
    """Returns the area that two boxes share, and the gap between them."""
    across = min(first[2], second[2]) - max(first[0], second[0])
    down = min(first[3], second[3]) - max(first[1], second[1])
    return max(across, 0.0) * max(down, 0.0), -min(across, down)


@kernel
def without_fragments(boxes: Matrix, scores: Vector, kinds: Indices, weak: float, rules: Parts) -> Array:
    """Returns the `scores` [D], with 0 for each weak box that lies on a strong box of its kind."""
    kept = scores.copy()
    for row in np.flatnonzero(scores < weak):
        for column in range(len(boxes)):
            if scores[column] >= weak and kinds[row] == kinds[column]:
                smaller = min(_area(boxes[row]), _area(boxes[column]))
                common, _ = _shared(boxes[row], boxes[column])
                if common > rules.overlap * smaller:
                    kept[row] = 0
    return kept


@kernel
def join_pieces(tracks: Tracks, blobs: Matrix, matches: Indices, boxes: MatrixOut, free: Flags, rules: Parts) -> None:
    """Adds the free `blobs` [D, 4] that are pieces of a confirmed track [T] to its measured box in `boxes` [T, 4]."""
    for column in np.flatnonzero(free):
        blob = blobs[column]
        owner = -1
        most = rules.piece * _area(blob)
        for row in range(len(tracks)):
            common, _ = _shared(tracks[row].box, blob)
            if common > most:
                owner = row
                most = common
        if owner < 0 or not tracks[owner].id or matches[owner] < 0 or tracks[owner].is_merged:
            continue
        box = boxes[owner]
        union = min(box[0], blob[0]), min(box[1], blob[1]), max(box[2], blob[2]), max(box[3], blob[3])
        is_compact = _area(blob) + _area(box) >= rules.compact * _area(union)
        if is_compact or _area(blob) <= rules.crumb * _area(box) or tracks[owner].size <= rules.tiny:
            free[column] = False
            box[0], box[1], box[2], box[3] = union


@kernel
def note_parts(tracks: Tracks, time: float, seconds: float, are_blobs: bool, rules: Parts) -> None:
    """Compares each of the tracks [T] with the confirmed tracks that touch it."""
    for row in range(len(tracks)):
        track = tracks[row]
        track.is_part = False
        track.cover = 0
        for column in range(len(tracks)):
            other = tracks[column]
            common, gap = _shared(track.box, other.box)
            if gap > rules.gap * other.size or column == row or not other.id or other.is_duplicate:
                continue
            if not other.misses:
                track.cover = max(track.cover, common / _area(track.box))
            if are_blobs:
                is_lesser = _area(track.box) < rules.ratio * _area(other.box) and not other.misses
            else:
                is_weaker = track.support < other.support or not (track.id or other.misses)
                is_crumb = _area(track.box) < rules.crumb * _area(other.box)
                least = 0 if is_crumb else rules.overlap * min(_area(track.box), _area(other.box))
                is_lesser = is_weaker and common > least
            apart = math.hypot(track.velocity[0] - other.velocity[0], track.velocity[1] - other.velocity[1])
            is_alike = apart < rules.pace * math.hypot(other.velocity[0], other.velocity[1]) + rules.drift * other.size
            track.is_part |= is_lesser and track.kind == other.kind and (is_alike or track.hits < 2)
        if track.is_part:
            track.part_seconds += seconds
        track.is_duplicate = track.part_seconds > rules.duplicate * (time - track.began + seconds)

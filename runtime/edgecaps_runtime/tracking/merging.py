"""Handling of merged and split motion blobs.

Objects that touch give a single blob, and an object behind a post gives several blobs.
"""

from typing import Annotated, NamedTuple

import numpy as np

from edgecaps_runtime.kernels import Matrix, array_type, helper, kernel
from edgecaps_runtime.tracking.table import Indices, Tracks
from edgecaps_runtime.types import Array

MatrixOut = Annotated[Array, array_type(np.float64, 2, writable=True)]
FlagsOut = Annotated[Array, array_type(np.bool_, 1, writable=True)]


class Merging(NamedTuple):
    inside: float = 0.4  # An unmatched track shares a blob that covers more than this share of the track's box.
    piece: float = 0.6  # An unmatched blob is a piece of a track whose box covers more than this share of the blob.
    # Vehicles that arrived as one blob may separate later. So a blob whose area is over `crumb` times that of the
    # track's own blob must pass a test to be a piece. The areas of the two blobs' boxes must add up to at least
    # `compact` times the area of the smallest box around both.
    crumb: float = 0.15
    compact: float = 0.8
    # The `compact` test is skipped for a track that is slower than this many sizes a second. A slow track may be a
    # person who stands behind a sign, which splits the person's blob.
    slow: float = 0.5
    # The `compact` test is also skipped for a track whose size is at most this many pixels. Markings on a tiny object's
    # surface can split the object into several blobs.
    tiny: float = 17.0
    # A track may only share a blob after it has had its own blob for this many seconds. A younger track may be just a
    # piece of the other object in the shared blob.
    alone_for: float = 0.5
    max_merged: float = 3.0  # seconds
    # A track that has been undetected for this many seconds is no longer looked for in other tracks' blobs.
    max_unseen: float = 0.5


@helper
def _area(box: Array) -> float:
    return float((box[2] - box[0]) * (box[3] - box[1]))


@helper
def _common(first: Array, second: Array) -> float:
    width = min(first[2], second[2]) - max(first[0], second[0])
    return float(max(width, 0) * max(min(first[3], second[3]) - max(first[1], second[1]), 0))


@helper
def _iou(first: Array, second: Array) -> float:
    common = _common(first, second)
    return common / (_area(first) + _area(second) - common)


@kernel
def share_blobs(
    tracks: Tracks, blobs: Matrix, matches: Indices, measured: MatrixOut, is_free: FlagsOut, time: float, rules: Merging
) -> None:
    """Marks the tracks [T] that share one of the `blobs` [D, 4] as merged, and sets their `measured` boxes [T, 4].

    Each measured box is the track's predicted box, moved into the blob. The box that lies furthest left is aligned with
    the blob's left side, and likewise for the other three sides.
    """
    homes, members = np.full(len(tracks), -1), np.zeros(len(blobs), np.int64)
    for row in range(len(tracks)):
        track = tracks[row]
        is_established = track.id and track.has_travelled and track.last_alone - track.began >= rules.alone_for
        if not is_established or time - track.last_alone >= rules.max_merged:
            continue
        homes[row], most = matches[row], rules.inside * _area(track.box)
        if matches[row] < 0 and time - track.last_seen < rules.max_unseen:
            for column in range(len(blobs)):
                common = _common(track.box, blobs[column])
                if common > most:
                    homes[row], most = column, common
        if homes[row] >= 0:
            members[homes[row]] += 1
    for row in range(len(tracks)):
        home = homes[row]
        if home < 0 or members[home] < 2:
            continue
        box, blob = tracks[row].box, blobs[home]
        for axis in range(2):
            first = last = row
            for other in range(len(tracks)):
                if homes[other] == home:
                    first = other if tracks[other].box[axis] < tracks[first].box[axis] else first
                    last = other if tracks[other].box[axis + 2] > tracks[last].box[axis + 2] else last
            extent = box[axis + 2] - box[axis]
            lowest, highest = blob[axis], blob[axis + 2] - extent
            start = min(max(box[axis], lowest), highest)
            if highest < lowest:
                start = (lowest + highest) / 2
            elif first != last:
                start = lowest if row == first else highest if row == last else start
            measured[row, axis], measured[row, axis + 2] = start, start + extent
    for row in range(len(tracks)):
        if homes[row] >= 0 and members[homes[row]] > 1:
            matches[row], tracks[row].is_merged, is_free[homes[row]] = homes[row], True, False
        elif matches[row] >= 0:
            tracks[row].is_merged = False
            if members[matches[row]] > 1:
                matches[row] = -1


@kernel
def join_pieces(
    tracks: Tracks, blobs: Matrix, matches: Indices, measured: MatrixOut, is_free: FlagsOut, rules: Merging
) -> None:
    """Clears `is_free` for the unmatched `blobs` [D, 4] that are pieces of one of the confirmed tracks [T].

    A piece is added to the track's `measured` box [T, 4] if that raises the box's IoU with the predicted box.
    """
    union = np.empty(4)
    for column in range(len(blobs)):
        if not is_free[column]:
            continue
        owner, most = -1, rules.piece * _area(blobs[column])
        for row in range(len(tracks)):
            common = _common(tracks[row].box, blobs[column])
            if common > most:
                owner, most = row, common
        if owner < 0 or not tracks[owner].id or matches[owner] < 0 or tracks[owner].is_merged:
            continue
        for axis in range(2):
            union[axis] = min(measured[owner, axis], blobs[column, axis])
            union[axis + 2] = max(measured[owner, axis + 2], blobs[column, axis + 2])
        piece, whole = _area(blobs[column]), _area(measured[owner])
        is_fast = np.hypot(tracks[owner].velocity[0], tracks[owner].velocity[1]) > rules.slow * tracks[owner].size
        if (
            is_fast
            and tracks[owner].size > rules.tiny
            and piece > rules.crumb * whole
            and piece + whole < rules.compact * _area(union)
        ):
            continue
        is_free[column] = False
        if _iou(union, tracks[owner].box) > _iou(measured[owner], tracks[owner].box):
            for side in range(4):
                measured[owner, side] = union[side]

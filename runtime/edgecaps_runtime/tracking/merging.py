"""Objects that touch give a single motion blob, which their tracks share."""

from typing import Any, NamedTuple

import numpy as np

from edgecaps_runtime.kernels import Flags, Indices, Matrix, MatrixOut, helper, kernel
from edgecaps_runtime.tracking.state import Tracks
from edgecaps_runtime.types import Array


class Merging(NamedTuple):
    inside: float = 0.4  # An unmatched track shares a blob that covers more than this share of the track's box.
    alone_for: float = 0.5  # seconds before a track may share a blob. A younger one may be a piece of the other object.
    max_merged: float = 3.0  # seconds
    max_unseen: float = 0.5  # seconds for which an undetected track is looked for in other tracks' blobs


@helper
def _common(first: Array, second: Array) -> float:
    width = min(first[2], second[2]) - max(first[0], second[0])
    height = min(first[3], second[3]) - max(first[1], second[1])
    return float(max(width, 0) * max(height, 0))


@helper
def _home(track: Any, match: int, blobs: Array, time: float, rules: Merging) -> int:
    """Returns the blob that a track may share, or -1."""
    is_established = track.id and track.last_alone - track.began >= rules.alone_for
    if not is_established or time - track.last_alone >= rules.max_merged:
        return -1
    home = match
    if match < 0 and time - track.last_seen < rules.max_unseen:
        most = rules.inside * (track.box[2] - track.box[0]) * (track.box[3] - track.box[1])
        for column in range(len(blobs)):
            common = _common(track.box, blobs[column])
            if common > most:
                home = column
                most = common
    return home


@helper
def _start_in(blob: Array, tracks: Array, homes: Array, row: int, axis: int) -> float:
    """Returns where a track's box begins on one axis, once moved into the blob. The outermost boxes touch its sides."""
    first = last = row
    for other in range(len(tracks)):
        if homes[other] == homes[row]:
            first = other if tracks[other].box[axis] < tracks[first].box[axis] else first
            last = other if tracks[other].box[axis + 2] > tracks[last].box[axis + 2] else last
    box = tracks[row].box
    lowest = float(blob[axis])
    highest = float(blob[axis + 2] - (box[axis + 2] - box[axis]))
    if highest < lowest:
        return (lowest + highest) / 2
    if first != last and row == first:
        return lowest
    if first != last and row == last:
        return highest
    return min(max(float(box[axis]), lowest), highest)


@kernel
def share_blobs(
    tracks: Tracks, blobs: Matrix, matches: Indices, measured: MatrixOut, is_free: Flags, time: float, rules: Merging
) -> None:
    """Marks the tracks [T] that share one of the `blobs` [D, 4] as merged, and sets their `measured` boxes [T, 4]."""
    homes = np.empty(len(tracks), np.int64)
    members = np.zeros(len(blobs), np.int64)
    for row in range(len(tracks)):
        homes[row] = _home(tracks[row], matches[row], blobs, time, rules)
        if homes[row] >= 0:
            members[homes[row]] += 1
    for row in range(len(tracks)):
        track = tracks[row]
        home = homes[row]
        if home >= 0 and members[home] > 1:
            track.is_merged = True
            matches[row] = home
            is_free[home] = False
            for axis in range(2):
                measured[row, axis] = _start_in(blobs[home], tracks, homes, row, axis)
                measured[row, axis + 2] = measured[row, axis] + (track.box[axis + 2] - track.box[axis])
        elif matches[row] >= 0:
            track.is_merged = False
            if members[matches[row]] > 1:
                matches[row] = -1

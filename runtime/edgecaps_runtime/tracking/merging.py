"""Objects that touch give a single motion blob, which their tracks share."""

from typing import NamedTuple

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
    return float(max(width, 0) * max(min(first[3], second[3]) - max(first[1], second[1]), 0))


@kernel
def share_blobs(
    tracks: Tracks, blobs: Matrix, matches: Indices, measured: MatrixOut, is_free: Flags, time: float, rules: Merging
) -> None:
    """Marks the tracks [T] that share one of the `blobs` [D, 4] as merged, and sets their `measured` boxes [T, 4].

    Each measured box is the track's predicted box, moved into the blob. The box that lies furthest left is aligned with
    the blob's left side, and likewise for the other three sides.
    """
    homes, members = np.full(len(tracks), -1), np.zeros(len(blobs), np.int64)
    for row in range(len(tracks)):
        track = tracks[row]
        is_established = track.id and track.last_alone - track.began >= rules.alone_for
        if not is_established or time - track.last_alone >= rules.max_merged:
            continue
        homes[row], most = matches[row], rules.inside * (track.box[2] - track.box[0]) * (track.box[3] - track.box[1])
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

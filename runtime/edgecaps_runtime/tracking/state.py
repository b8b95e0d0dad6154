"""All of a camera's tracks, as one structured array with a row for each track."""

from typing import Annotated

import numpy as np

from edgecaps_runtime.kernels import array_type
from edgecaps_runtime.types import Array

# A patch has this many cells along each side. Kernels may use this constant, because it is part of their signature.
CELLS = 10

TRACK = np.dtype(
    [
        ("id", np.int64),  # 0 until the track is confirmed
        ("kind", np.int64),  # of its latest detection
        ("box", np.float64, 4),
        ("size", np.float64),
        ("velocity", np.float64, 2),  # pixels a second
        # Both axes have the same noise, so they share one 2x2 covariance.
        ("position_variance", np.float64),
        ("covariance", np.float64),
        ("velocity_variance", np.float64),
        ("patch", np.float32, (3, CELLS, CELLS)),  # BGR
        ("patch_box", np.float64, 4),  # where the patch was cut
        ("start", np.float64, 4),  # the first box
        ("rest", np.float64, 4),  # the box at `last_moved`
        ("travel", np.float64),  # sizes from the start
        ("evidence", np.float64),  # the sum of its detections' scores
        ("best_score", np.float64),
        ("confidence", np.float64),  # a moving average of its detections' scores
        ("support", np.float64),  # the same, with a score of 0 for each miss
        ("hits", np.int64),  # frames in which it was detected
        ("misses", np.int64),  # frames since the latest hit
        ("detection", np.int64),  # the row of this frame's detections, or -1
        ("began", np.float64),
        ("last_seen", np.float64),
        ("last_alone", np.float64),  # the latest hit that no other track shared
        ("last_moved", np.float64),
        ("last_hidden", np.float64),
        ("unlocated", np.float64),  # seconds since it was detected or followed
        ("part_seconds", np.float64),
        ("cover", np.float64),  # the largest share of its box that another detected track covers
        ("has_travelled", np.bool_),  # too far for a swaying leaf or a flicker
        ("is_followed", np.bool_),
        ("is_merged", np.bool_),  # shares a blob with another track
        ("is_part", np.bool_),  # lies on a better track, and moves with it
        ("is_duplicate", np.bool_),  # has been a part for much of its life
        ("is_undersized", np.bool_),
    ],
    align=True,
)

Tracks = Annotated[Array, array_type(TRACK, 1, writable=True)]
# Rows are copied as raw bytes, because numpy does that many times faster than it copies field by field.
_BYTES = np.dtype((np.void, TRACK.itemsize))


def extended(tracks: Array, more: int) -> Array:
    """Returns a copy of the table, with `more` empty rows at its end."""
    rows = np.zeros(len(tracks) + more, _BYTES)
    rows[: len(tracks)] = tracks.view(_BYTES)
    return rows.view(TRACK)


def select(tracks: Array, mask: Array) -> Array:
    return tracks.view(_BYTES)[mask].view(TRACK)

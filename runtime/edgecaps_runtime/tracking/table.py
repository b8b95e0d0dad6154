"""All of a camera's tracks, as one structured array with a row for each."""

from typing import Annotated

import numpy as np

from edgecaps_runtime.kernels import array_type
from edgecaps_runtime.types import Array

TRACK = np.dtype(
    [
        ("id", np.int64),  # The id is 0 until the track is confirmed.
        ("box", np.float64, 4),  # The filter's box, as x1, y1, x2, y2.
        ("size", np.float64),  # The square root of its area, which is the unit of its noise and its travel.
        ("velocity", np.float64, 2),  # Of its centre, in pixels a second.
        # Both axes have the same noise, so they share one 2x2 covariance.
        ("position_variance", np.float64),
        ("covariance", np.float64),
        ("velocity_variance", np.float64),
        ("start", np.float64, 4),  # The track's first box.
        ("rest", np.float64, 4),  # The track's box when it last moved.
        ("travel", np.float64),  # How far it is from its start, in sizes.
        ("evidence", np.float64),  # The sum of its detections' scores.
        ("confidence", np.float64),  # Their recent mean.
        ("hits", np.int64),  # The frames in which it was seen.
        ("misses", np.int64),  # The frames since the last of those.
        ("detection", np.int64),  # The row of this frame's detections that the track was matched with, or -1.
        ("began", np.float64),
        ("last_seen", np.float64),
        ("last_alone", np.float64),  # When it last had a detection of its own.
        ("last_moved", np.float64),
        ("has_travelled", np.bool_),  # The track has gone so far that it is surely no leaf and no flicker.
        ("is_in_clutter", np.bool_),  # Several tracks near it have lately ended without travelling.
        ("is_undersized", np.bool_),  # The track is far smaller than the objects that have passed there.
        ("is_merged", np.bool_),  # The track shares a blob with another track.
        ("has_reappeared", np.bool_),  # The track was hidden until now, for so long that it may be another object.
    ],
    align=True,
)

Tracks = Annotated[Array, array_type(TRACK, 1, writable=True)]
Indices = Annotated[Array, array_type(np.int64, 1, writable=True)]
_BYTES = np.dtype((np.void, TRACK.itemsize))  # numpy copies whole rows many times as fast as it copies their fields.


def extended(tracks: Array, more: int) -> Array:
    """A copy of the table, with `more` empty rows at its end."""
    rows = np.zeros(len(tracks) + more, _BYTES)
    rows[: len(tracks)] = tracks.view(_BYTES)
    return rows.view(TRACK)


def chosen(tracks: Array, is_chosen: Array) -> Array:
    return tracks.view(_BYTES)[is_chosen].view(TRACK)


def boxes_of(tracks: Array) -> Array:
    """[N, 4], as a copy that kernels can take."""
    return np.array(tracks["box"], order="C")

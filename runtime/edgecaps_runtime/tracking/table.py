"""All of a camera's tracks, as one structured array with a row for each track."""

from typing import Annotated

import numpy as np

from edgecaps_runtime.kernels import array_type
from edgecaps_runtime.types import Array

TRACK = np.dtype(
    [
        ("id", np.int64),  # The id is 0 until the track is confirmed.
        ("box", np.float64, 4),  # This is the Kalman filter's box, as x1, y1, x2, y2.
        # The size is the square root of the box's area. The tracker measures noise and distances in multiples of this
        # size, which the comments call "sizes".
        ("size", np.float64),
        ("velocity", np.float64, 2),  # This is the velocity of the box's centre, in pixels a second.
        # Both axes have the same noise, so they share one 2x2 covariance.
        ("position_variance", np.float64),
        ("covariance", np.float64),
        ("velocity_variance", np.float64),
        ("start", np.float64, 4),  # This is the track's first box.
        ("rest", np.float64, 4),  # This is the track's box at the time when it last moved.
        ("travel", np.float64),  # This is the distance from the first box, in sizes.
        ("evidence", np.float64),  # This is the sum of the scores of the track's detections.
        ("confidence", np.float64),  # This is a moving average of the scores of the track's detections.
        ("hits", np.int64),  # This counts the frames in which the track was detected.
        ("misses", np.int64),  # This counts the frames since the track was last detected.
        ("detection", np.int64),  # This is the row of the frame's detections that matched the track, or -1.
        ("began", np.float64),
        ("last_seen", np.float64),
        # This is when the track last had a detection that it did not share with another track.
        ("last_alone", np.float64),
        ("last_moved", np.float64),
        ("has_travelled", np.bool_),  # The track has moved too far to be a swaying leaf or a flicker.
        ("is_in_clutter", np.bool_),  # Several nearby tracks have recently ended without travelling.
        # The track is far smaller than the objects that have passed through the same place.
        ("is_undersized", np.bool_),
        ("is_merged", np.bool_),  # The track shares a blob with another track.
        # The track has just been detected again, after being hidden for so long that it may now follow another object.
        ("has_reappeared", np.bool_),
    ],
    align=True,
)

Tracks = Annotated[Array, array_type(TRACK, 1, writable=True)]
Indices = Annotated[Array, array_type(np.int64, 1, writable=True)]
# Rows are copied as raw bytes, because numpy does that many times faster than it copies field by field.
_BYTES = np.dtype((np.void, TRACK.itemsize))


def extended(tracks: Array, more: int) -> Array:
    """Returns a copy of the table, with `more` empty rows at its end."""
    rows = np.zeros(len(tracks) + more, _BYTES)
    rows[: len(tracks)] = tracks.view(_BYTES)
    return rows.view(TRACK)


def chosen(tracks: Array, is_chosen: Array) -> Array:
    return tracks.view(_BYTES)[is_chosen].view(TRACK)


def boxes_of(tracks: Array) -> Array:
    """Returns the tracks' boxes [N, 4] as a contiguous copy, which is what kernels need."""
    return np.array(tracks["box"], order="C")

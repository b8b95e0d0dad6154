"""A constant-velocity Kalman filter for each track's box. Time is in seconds, and noise scales with the box."""

import math
from typing import Any, NamedTuple

from edgecaps_runtime.kernels import Matrix, helper, kernel
from edgecaps_runtime.tracking.table import Tracks


class Noise(NamedTuple):
    """The filter's noise model. Standard deviations are in multiples of the object's size."""

    measurement: float = 0.12  # This is the standard deviation of a detection's centre.
    # This replaces `measurement` when the centre is inferred from a blob that several objects share.
    merged: float = 0.24
    first_velocity: float = 25.0  # This is the standard deviation of a new track's velocity, in sizes a second.
    hidden_velocity: float = 3.0  # This is the standard deviation of the change in velocity while an object was hidden.
    acceleration: float = 1.0  # This is the process noise: the standard deviation of the velocity's drift in a second.
    turning: float = 0.3  # More process noise is added, whose standard deviation is this share of the track's speed.
    size_gain: float = 0.42  # Width and height are not in the Kalman state. They are smoothed with this fixed gain.
    # A track's size is at least this many pixels, because a smaller object is not measured any more precisely.
    min_size: float = 5.0


@helper
def _place(track: Any, x: float, y: float, width: float, height: float, noise: Noise) -> None:
    track.box[0], track.box[1], track.box[2], track.box[3] = (
        x - width / 2,
        y - height / 2,
        x + width / 2,
        y + height / 2,
    )
    track.size = max(math.sqrt(width * height), noise.min_size)


@kernel
def predict(tracks: Tracks, seconds: float, noise: Noise) -> None:
    """Runs the Kalman prediction step, which advances the tracks [T] by `seconds`."""
    for track in tracks:
        for side in range(4):
            track.box[side] += track.velocity[side % 2] * seconds
        speed_squared = track.velocity[0] ** 2 + track.velocity[1] ** 2
        drift = ((noise.acceleration * track.size) ** 2 + noise.turning**2 * speed_squared) * seconds
        track.position_variance += seconds * (2 * track.covariance + seconds * (track.velocity_variance + drift / 3))
        track.covariance += seconds * (track.velocity_variance + drift / 2)
        track.velocity_variance += drift
        track.misses += 1


@kernel
def correct(tracks: Tracks, boxes: Matrix, is_exact: bool, noise: Noise) -> None:
    """Runs the Kalman update step for the tracks [T] that were detected in this frame, with their `boxes` [T, 4].

    A track's first box initialises its filter. If `is_exact` is set, the measured box replaces the filter's box, and
    only the velocity is estimated.
    """
    for row in range(len(tracks)):
        track, box = tracks[row], boxes[row]
        if track.misses:
            continue
        x, y, width, height = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, box[2] - box[0], box[3] - box[1]
        if track.hits == 1:
            _place(track, x, y, width, height, noise)
            track.position_variance = (noise.measurement * track.size) ** 2
            track.velocity_variance = (noise.first_velocity * track.size) ** 2
            continue
        if track.has_reappeared:
            track.velocity_variance += (noise.hidden_velocity * track.size) ** 2
        variance = (
            track.position_variance + ((noise.merged if track.is_merged else noise.measurement) * track.size) ** 2
        )
        position_gain, velocity_gain = track.position_variance / variance, track.covariance / variance
        error_x, error_y = x - (track.box[0] + track.box[2]) / 2, y - (track.box[1] + track.box[3]) / 2
        track.velocity[0] += velocity_gain * error_x
        track.velocity[1] += velocity_gain * error_y
        track.velocity_variance -= velocity_gain * track.covariance
        track.covariance *= 1 - position_gain
        track.position_variance *= 1 - position_gain
        if not is_exact:
            x, y = x - (1 - position_gain) * error_x, y - (1 - position_gain) * error_y
            width += (1 - noise.size_gain) * (track.box[2] - track.box[0] - width)
            height += (1 - noise.size_gain) * (track.box[3] - track.box[1] - height)
        _place(track, x, y, width, height, noise)

"""A constant-velocity Kalman filter for each track. Optical flow measures its velocity, and detections its position."""

import math
from typing import Any, NamedTuple

from edgecaps_runtime.kernels import Matrix, helper, kernel
from edgecaps_runtime.tracking.state import Tracks


class Noise(NamedTuple):
    """Standard deviations, in sizes and seconds."""

    measurement: float = 0.12  # of a detection's centre. It is doubled for a blob that several objects share.
    first_velocity: float = 25.0
    acceleration: float = 1.0
    turning: float = 0.3  # more acceleration, as a share of the speed
    size_gain: float = 0.42  # Width and height are not in the state, and are smoothed with this fixed gain.
    min_size: float = 5.0  # pixels. A smaller object is not measured any more precisely.


@helper
def _set_box(track: Any, x: float, y: float, width: float, height: float, noise: Noise) -> None:
    track.box[0], track.box[2] = x - width / 2, x + width / 2
    track.box[1], track.box[3] = y - height / 2, y + height / 2
    track.size = max(math.sqrt(width * height), noise.min_size)


@kernel
def predict(tracks: Tracks, seconds: float, noise: Noise) -> None:
    for track in tracks:
        for side in range(4):
            track.box[side] += track.velocity[side % 2] * seconds
        speed_squared = track.velocity[0] ** 2 + track.velocity[1] ** 2
        drift = ((noise.acceleration * track.size) ** 2 + noise.turning**2 * speed_squared) * seconds
        track.position_variance += seconds * (2 * track.covariance + seconds * (track.velocity_variance + drift / 3))
        track.covariance += seconds * (track.velocity_variance + drift / 2)
        track.velocity_variance += drift
        track.unlocated += seconds
        track.is_followed = False


@kernel
def follow(tracks: Tracks, flows: Matrix, noise: Noise) -> None:
    """Corrects the tracks [T] by their `flows` [T, 3]. A followed box is as uncertain as its patch's box was."""
    for row in range(len(tracks)):
        track = tracks[row]
        variance = flows[row, 2]
        if math.isinf(variance) or not track.unlocated:
            continue
        gain = track.velocity_variance / (track.velocity_variance + variance / track.unlocated**2)
        for axis in range(2):
            track.velocity[axis] += gain * flows[row, axis] / track.unlocated
            track.box[axis] += gain * flows[row, axis]
            track.box[axis + 2] += gain * flows[row, axis]
        track.velocity_variance *= 1 - gain
        track.position_variance = variance + (noise.measurement * track.size) ** 2
        track.covariance = 0
        track.unlocated = 0
        track.is_followed = True


@kernel
def correct(tracks: Tracks, boxes: Matrix, is_exact: bool, noise: Noise) -> None:
    """Corrects the detected tracks [T] by their `boxes` [T, 4]. Exact boxes replace the filter's own."""
    for row in range(len(tracks)):
        track = tracks[row]
        box = boxes[row]
        if track.misses:
            continue
        x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
        width, height = box[2] - box[0], box[3] - box[1]
        track.unlocated = 0
        if track.hits == 1:
            _set_box(track, x, y, width, height, noise)
            track.position_variance = (noise.measurement * track.size) ** 2
            track.velocity_variance = (noise.first_velocity * track.size) ** 2
            continue
        measurement = 2 * noise.measurement if track.is_merged else noise.measurement
        variance = track.position_variance + (measurement * track.size) ** 2
        position_gain = track.position_variance / variance
        velocity_gain = track.covariance / variance
        error_x = x - (track.box[0] + track.box[2]) / 2
        error_y = y - (track.box[1] + track.box[3]) / 2
        track.velocity[0] += velocity_gain * error_x
        track.velocity[1] += velocity_gain * error_y
        track.velocity_variance -= velocity_gain * track.covariance
        track.covariance *= 1 - position_gain
        track.position_variance *= 1 - position_gain
        if not is_exact:
            x -= (1 - position_gain) * error_x
            y -= (1 - position_gain) * error_y
            width += (1 - noise.size_gain) * (track.box[2] - track.box[0] - width)
            height += (1 - noise.size_gain) * (track.box[3] - track.box[1] - height)
        _set_box(track, x, y, width, height, noise)

"""A map of the usual size of objects in each part of the picture.

It is used to reject blobs that are too small for their place, such as fragments of objects and debris.
"""

from typing import NamedTuple

import numpy as np

from edgecaps_runtime.kernels import Matrix, kernel
from edgecaps_runtime.tracking.table import Tracks
from edgecaps_runtime.types import Array

NO_SIZE_SAMPLES = np.zeros((0, 3))


class Scale(NamedTuple):
    """The rules of the size map.

    A size sample records the position and size of a track that has travelled, at a moment when it was moving.
    """

    # A sample is near a track if their centres are less than this many times the sample's size apart.
    reach: float = 3.0
    # A track is small compared with a sample if it has less than this share of the sample's size.
    smaller: float = 0.48
    share: float = 0.8  # A track is undersized if it is small compared with over this share of the nearby samples.
    # A track stops being undersized when it has travelled this many times the mean size of the nearby samples.
    escape: float = 1.4
    kept: int = 500  # Only this many of the latest samples are kept.


@kernel
def note_scale(tracks: Tracks, samples: Matrix, rules: Scale) -> None:
    """Sets `is_undersized` of the tentative tracks [T]. The `samples` [P, 3] are x, y and size."""
    for track in tracks:
        x, y, near, larger, total = (track.box[0] + track.box[2]) / 2, (track.box[1] + track.box[3]) / 2, 0, 0, 0.0
        for row in range(0 if track.id else len(samples)):
            size = samples[row, 2]
            is_near = (x - samples[row, 0]) ** 2 + (y - samples[row, 1]) ** 2 < (rules.reach * size) ** 2
            near, larger, total = (
                near + is_near,
                larger + (is_near & (track.size < rules.smaller * size)),
                total + is_near * size,
            )
        track.is_undersized = larger > rules.share * near and track.travel * track.size * near < rules.escape * total


@kernel
def with_size_samples(samples: Matrix, tracks: Tracks, time: float, rules: Scale) -> Array:
    """Returns the `samples` [P, 3], with the new samples from the tracks [T] added in front."""
    more, count = np.empty((len(tracks) + len(samples), 3)), 0
    for track in tracks:
        more[count, 0], more[count, 1] = (track.box[0] + track.box[2]) / 2, (track.box[1] + track.box[3]) / 2
        more[count, 2] = track.size
        count += track.id > 0 and track.has_travelled and track.last_moved == time and not track.is_merged
    for row in range(len(samples)):
        for column in range(3):
            more[count + row, column] = samples[row, column]
    return more[: min(count + len(samples), rules.kept)]

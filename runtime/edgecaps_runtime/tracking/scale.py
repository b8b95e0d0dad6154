"""The size that objects have in each part of the picture, by which their pieces and their debris are recognised."""

from typing import NamedTuple

import numpy as np

from edgecaps_runtime.kernels import Matrix, kernel
from edgecaps_runtime.tracking.table import Tracks
from edgecaps_runtime.types import Array

NO_SIZE_SAMPLES = np.zeros((0, 3))


class Scale(NamedTuple):
    """A size sample is a place where a track that has travelled was seen moving, with its size there."""

    reach: float = 3.0  # A sample counts within so many of its sizes.
    smaller: float = 0.48  # A track is undersized beside a sample if it has less than this share of its size.
    share: float = 0.8  # A track is doubted if it is undersized beside this share of the samples around it.
    escape: float = 1.4  # The doubt ends when it has travelled by so many of their mean size.
    kept: int = 500  # Only the latest samples are kept.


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
    """The `samples` [P, 3], and those that the tracks [T] make at this time."""
    more, count = np.empty((len(tracks) + len(samples), 3)), 0
    for track in tracks:
        more[count, 0], more[count, 1] = (track.box[0] + track.box[2]) / 2, (track.box[1] + track.box[3]) / 2
        more[count, 2] = track.size
        count += track.id > 0 and track.has_travelled and track.last_moved == time and not track.is_merged
    for row in range(len(samples)):
        for column in range(3):
            more[count + row, column] = samples[row, column]
    return more[: min(count + len(samples), rules.kept)]

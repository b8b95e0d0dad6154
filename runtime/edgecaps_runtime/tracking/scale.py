"""The size that objects have in each part of the picture, by which their pieces and their debris are recognised."""

from typing import NamedTuple

import numpy as np

from edgecaps_runtime.kernels import Matrix, kernel
from edgecaps_runtime.tracking.table import Tracks
from edgecaps_runtime.types import Array

NO_PASSAGES = np.zeros((0, 3))


class Scale(NamedTuple):
    """A passage is a place where a track that has travelled was seen moving, with its size there."""

    reach: float = 3.0  # A passage counts within so many of its sizes.
    smaller: float = 0.48  # A track is dwarfed by a passage if it has less than this share of its size.
    share: float = 0.8  # It is doubted if it is dwarfed by this share of the passages around it.
    escape: float = 1.4  # The doubt ends when it has travelled by so many of their mean size.
    kept: int = 500  # Only the latest passages are kept.


@kernel
def note_scale(tracks: Tracks, passages: Matrix, rules: Scale) -> None:
    """Sets `is_dwarfed` of the tentative tracks [T]. The `passages` [P, 3] are x, y and size."""
    for track in tracks:
        x, y, near, larger, total = (track.box[0] + track.box[2]) / 2, (track.box[1] + track.box[3]) / 2, 0, 0, 0.0
        for row in range(0 if track.id else len(passages)):
            size = passages[row, 2]
            is_near = (x - passages[row, 0]) ** 2 + (y - passages[row, 1]) ** 2 < (rules.reach * size) ** 2
            near, larger, total = (
                near + is_near,
                larger + (is_near & (track.size < rules.smaller * size)),
                total + is_near * size,
            )
        track.is_dwarfed = larger > rules.share * near and track.travel * track.size * near < rules.escape * total


@kernel
def with_passages(passages: Matrix, tracks: Tracks, time: float, rules: Scale) -> Array:
    """The `passages` [P, 3], and those that the tracks [T] make at this time."""
    more, count = np.empty((len(tracks) + len(passages), 3)), 0
    for track in tracks:
        more[count, 0], more[count, 1] = (track.box[0] + track.box[2]) / 2, (track.box[1] + track.box[3]) / 2
        more[count, 2] = track.size
        count += track.id > 0 and track.has_travelled and track.last_moved == time and not track.is_merged
    for row in range(len(passages)):
        for column in range(3):
            more[count + row, column] = passages[row, column]
    return more[: min(count + len(passages), rules.kept)]

"""The usual size of objects in each part of the picture. A blob far below it is debris, until it gets away."""

from typing import NamedTuple

import numpy as np

from edgecaps_runtime.kernels import Matrix, kernel
from edgecaps_runtime.tracking.state import Tracks
from edgecaps_runtime.types import Array


class Scale(NamedTuple):
    """A sample is the x, y and size of a moving track. A track is near it within `reach` times its size."""

    reach: float = 3.0
    smaller: float = 0.48  # A track is undersized below this share of the size of `share` of the samples near it,
    share: float = 0.8
    escape: float = 1.4  # until it has travelled this many times their mean size.
    kept: int = 500
    speck: float = 7.0  # pixels. Anywhere, a track of up to this size is noise until it has travelled,
    proof: float = 6.0  # or until its travel times its evidence is this much, as with a drone that hovers.


@kernel
def note_scale(tracks: Tracks, samples: Matrix, time: float, rules: Scale) -> Array:
    """Sets `is_undersized` of the tentative tracks [T]. Returns the `samples` [P, 3], with new ones in front."""
    more = np.empty((len(tracks) + len(samples), 3))
    count = 0
    for track in tracks:
        x, y = (track.box[0] + track.box[2]) / 2, (track.box[1] + track.box[3]) / 2
        if track.id:
            if track.has_travelled and track.last_moved == time and not track.is_merged:
                more[count, 0], more[count, 1], more[count, 2] = x, y, track.size
                count += 1
            continue
        near = larger = 0
        total = 0.0
        for row in range(len(samples)):  # Arithmetic on the flags keeps branches out of this loop.
            size = samples[row, 2]
            is_near = (x - samples[row, 0]) ** 2 + (y - samples[row, 1]) ** 2 < (rules.reach * size) ** 2
            near += is_near
            larger += is_near & (track.size < rules.smaller * size)
            total += is_near * size
        is_debris = larger > rules.share * near and track.travel * track.size * near < rules.escape * total
        is_noise = track.size <= rules.speck and not track.has_travelled and track.travel * track.evidence < rules.proof
        track.is_undersized = is_debris or is_noise
    for row, column in np.ndindex(samples.shape):
        more[count + row, column] = samples[row, column]
    return more[: min(count + len(samples), rules.kept)]

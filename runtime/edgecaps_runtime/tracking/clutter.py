"""A clutter map, as in radar.

The map records where blobs keep appearing without travelling. Leaves and plastic barrier tape that move in the wind
cause such blobs.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from edgecaps_runtime.kernels import Matrix, helper, kernel
from edgecaps_runtime.tracking.table import Tracks
from edgecaps_runtime.types import Array

NO_FAILURES = np.zeros((0, 5))


class Clutter(NamedTuple):
    """The rules of the clutter map. A "failure" is a track that ended without having travelled."""

    # A failure counts towards the clutter of each track whose centre is within this many times the failure's longer
    # side.
    reach: float = 3.0
    # A failure does not count for a track whose shorter side is over this many times the failure's shorter side.
    wider: float = 1.7
    # A wide blob that vanishes at once is a fast object that the tracker failed to follow. So a failure whose shorter
    # side is over `thin` pixels only counts if it was detected in at least `hits` frames.
    thin: float = 8.0
    hits: int = 4
    memory: float = 20.0  # A failure's weight starts at 1, and decays with this time constant, in seconds.
    limit: float = 2.5  # A track is in clutter if the faded weights of the failures near it add up to more than this.
    # When barrier tape flutters in the wind, blobs appear at one place after another along the tape, which looks like
    # travel. So a track only escapes the clutter when it is further from its start than both `least` sizes and `escape`
    # times its own length. That length is measured along the direction of travel.
    escape: float = 3.0
    least: float = 1.5
    kept: int = 500  # Only this many of the latest failures are kept.


@helper
def _outline(box: Array) -> tuple[float, float, float, float]:
    width, height = box[2] - box[0], box[3] - box[1]
    return box[0] + width / 2, box[1] + height / 2, max(width, height), min(width, height)


@helper
def _has_escaped(track: Any, rules: Clutter) -> bool:
    box, start = track.box, track.start
    across, down = abs(box[0] + box[2] - start[0] - start[2]), abs(box[1] + box[3] - start[1] - start[3])
    width, height = max(box[2] - box[0], start[2] - start[0]), max(box[3] - box[1], start[3] - start[1])
    length = (across * width + down * height) / max(math.hypot(across, down), 1)
    return bool(track.travel > max(rules.escape * length / track.size, rules.least))


@kernel
def note_clutter(tracks: Tracks, failures: Matrix, time: float, rules: Clutter) -> None:
    """Sets `is_in_clutter` of the tracks [T].

    Each row of `failures` [F, 5] describes a failure's first box by its centre's x and y, its longer side and its
    shorter side. The last column is the time at which the failure ended.
    """
    for track in tracks:
        (x, y, _, shorter), total = _outline(track.box), 0.0
        has_escaped = _has_escaped(track, rules)
        for row in range(0 if has_escaped else len(failures)):
            is_near = (x - failures[row, 0]) ** 2 + (y - failures[row, 1]) ** 2 < (rules.reach * failures[row, 2]) ** 2
            if is_near and shorter < rules.wider * failures[row, 3]:
                total += math.exp((failures[row, 4] - time) / rules.memory)
        track.is_in_clutter = total > rules.limit


@kernel
def with_failures(failures: Matrix, ended: Tracks, time: float, rules: Clutter) -> Array:
    """Returns the `failures` [F, 5], with the new failures among the `ended` tracks [E] added in front."""
    more, count = np.empty((len(ended) + len(failures), 5)), 0
    for track in ended:
        more[count, 0], more[count, 1], more[count, 2], more[count, 3] = _outline(track.start)
        more[count, 4] = time
        has_failed = not track.has_travelled and (track.misses > 0 or not track.is_in_clutter)
        count += has_failed and (more[count, 3] <= rules.thin or track.hits >= rules.hits)
    for row in range(len(failures)):
        for column in range(5):
            more[count + row, column] = failures[row, column]
    return more[: min(count + len(failures), rules.kept)]

"""Joining the thin strokes that a tiny object of the ground's own colour falls into."""

from typing import Any, NamedTuple

from edgecaps_runtime.detectors.motion.blobs import Blobs
from edgecaps_runtime.kernels import Matrix, helper, kernel
from edgecaps_runtime.types import Array


class Strokes(NamedTuple):
    # Thin strokes side by side are one object, if they are at most `gap` pixels apart and `glyph` long in all. A stroke
    # also joins a blob that is not thin, if one of them scores `strong`, which leaves seldom do.
    gap: float = 3.0
    glyph: float = 20.0
    strong: float = 0.7


@kernel
def join_strokes(blobs: Blobs, predicted: Matrix, rules: Strokes) -> Array:
    """The `blobs` [N], with each glyph's strokes made one, unless they are in different `predicted` boxes [T, 4]."""
    joined, count = blobs.copy(), 0
    for blob in blobs:
        owner = 0
        while owner < count and not _are_one_glyph(joined[owner], blob, predicted, rules):
            owner += 1
        if owner == count:
            joined[count], count = blob, count + 1
            continue
        box = joined[owner].box
        for axis in range(2):
            box[axis], box[axis + 2] = min(box[axis], blob.box[axis]), max(box[axis + 2], blob.box[axis + 2])
        joined[owner].score = max(joined[owner].score, blob.score)
    return joined[:count]


@helper
def _are_one_glyph(first: Any, second: Any, predicted: Array, rules: Strokes) -> bool:
    if first.is_ghost or second.is_ghost or not (first.is_thin or second.is_thin):
        return False
    if first.is_thin != second.is_thin and max(first.score, second.score) < rules.strong:
        return False
    one, other = first.box, second.box
    width, height = max(one[2], other[2]) - min(one[0], other[0]), max(one[3], other[3]) - min(one[1], other[1])
    gap, overlap = max(one[0], other[0]) - min(one[2], other[2]), min(one[3], other[3]) - max(one[1], other[1])
    is_beside = gap <= rules.gap and 2 * overlap >= min(one[3] - one[1], other[3] - other[1])
    if not (is_beside and max(width, height) <= rules.glyph and width <= 1.5 * height):
        return False
    first_home, second_home = _home(one, predicted), _home(other, predicted)
    return first_home == second_home or min(first_home, second_home) < 0


@helper
def _home(box: Array, predicted: Array) -> int:
    """The predicted box that overlaps this one most, or -1."""
    home, most = -1, 0.0
    for row in range(len(predicted)):
        across = min(box[2], predicted[row, 2]) - max(box[0], predicted[row, 0])
        common = max(across, 0) * (min(box[3], predicted[row, 3]) - max(box[1], predicted[row, 1]))
        if common > most:
            home, most = row, common
    return home

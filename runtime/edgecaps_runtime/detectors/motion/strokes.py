"""Joining of thin strokes into one blob. A tiny object of the background's colour shows only as such strokes."""

from typing import Any, NamedTuple

from edgecaps_runtime.detectors.motion.blobs import Blobs
from edgecaps_runtime.kernels import Matrix, helper, kernel
from edgecaps_runtime.types import Array


class Strokes(NamedTuple):
    gap: float = 3.0  # the most pixels between two strokes of one object, side by side
    glyph: float = 20.0  # the most pixels in length of the box around them
    strong: float = 0.7  # A stroke joins a blob that is not thin only if either scores this, as leaves seldom do.


@kernel
def join_strokes(blobs: Blobs, predicted: Matrix, rules: Strokes) -> Array:
    """Merges the strokes of each glyph in `blobs` [N], unless they lie in different `predicted` boxes [T, 4]."""
    joined = blobs.copy()
    count = 0
    for blob in blobs:
        owner = 0
        while owner < count and not _are_one_glyph(joined[owner], blob, predicted, rules):
            owner += 1
        if owner == count:
            joined[count] = blob
            count += 1
            continue
        box = joined[owner].box
        for axis in range(2):
            box[axis] = min(box[axis], blob.box[axis])
            box[axis + 2] = max(box[axis + 2], blob.box[axis + 2])
        joined[owner].score = max(joined[owner].score, blob.score)
    return joined[:count]


@helper
def _are_one_glyph(first: Any, second: Any, predicted: Array, rules: Strokes) -> bool:
    if first.is_ghost or second.is_ghost or not (first.is_thin or second.is_thin):
        return False
    if first.is_thin != second.is_thin and max(first.score, second.score) < rules.strong:
        return False
    one, other = first.box, second.box
    width = max(one[2], other[2]) - min(one[0], other[0])
    height = max(one[3], other[3]) - min(one[1], other[1])
    gap = max(one[0], other[0]) - min(one[2], other[2])
    overlap = min(one[3], other[3]) - max(one[1], other[1])
    is_beside = gap <= rules.gap and 2 * overlap >= min(one[3] - one[1], other[3] - other[1])
    if not (is_beside and max(width, height) <= rules.glyph and width <= 1.5 * height):
        return False
    first_track, second_track = _most_overlapping_track(one, predicted), _most_overlapping_track(other, predicted)
    return first_track == second_track or min(first_track, second_track) < 0


@helper
def _most_overlapping_track(box: Array, predicted: Array) -> int:
    """Returns the index of the predicted box that overlaps `box` most, or -1 if none overlaps it."""
    track = -1
    most = 0.0
    for row in range(len(predicted)):
        across = min(box[2], predicted[row, 2]) - max(box[0], predicted[row, 0])
        common = max(across, 0) * (min(box[3], predicted[row, 3]) - max(box[1], predicted[row, 1]))
        if common > most:
            track = row
            most = common
    return track

"""Scoring of foreground blobs by how strongly they differ from the background, and recognition of ghosts."""

from typing import Annotated, NamedTuple

import numpy as np

from edgecaps_runtime.detectors.motion.outlines import DARKEST_SHADOW
from edgecaps_runtime.kernels import Matrix, Plane, array_type, helper, kernel
from edgecaps_runtime.types import Array

BLOB = np.dtype(
    [
        ("box", np.float64, 4),
        ("score", np.float64),
        # A ghost is a place that an object has left, while the background still shows the object there.
        ("is_ghost", np.bool_),
        ("is_thin", np.bool_),  # Nearly all of the blob's pixels are on its outline.
        ("is_solid", np.bool_),  # Few of the blob's pixels are on its outline.
        ("is_shade", np.bool_),  # Nearly all of the blob is a little darker than the background.
        ("is_light", np.bool_),  # Most of the blob is lighter than the background.
    ],
    align=True,
)
Blobs = Annotated[Array, array_type(BLOB, 1)]
# A box is sampled at no more than this many points along each side, which bounds the time that one box takes.
GRID = 20


class Scoring(NamedTuple):
    # A pixel's evidence is excess / threshold - 1, clipped to the range from 0 to `most`. A blob scores 0.5 when the
    # evidence of its pixels adds up to `half`, plus `half_a_pixel` for each pixel of its outline.
    most: float = 2.0
    half: float = 4.5
    half_a_pixel: float = 0.25
    lowest: float = 0.1  # Blobs that score less than this are dropped.
    thin: float = 0.9  # At least this share of a thin blob's pixels is on its outline.
    solid: float = 0.3  # Less than this share of a solid blob's pixels is on its outline.
    # A pixel is shaded if its brightness is between `darkest` and 1 times the background's. A blob is shade if the
    # share of its pixels that are shaded is at least `shade`.
    darkest: float = DARKEST_SHADOW
    shade: float = 0.9
    # A blob is "still" if its mean difference from the earlier frame is less than this share of its contrast.
    still: float = 0.3
    # An edge is new if its gradient exceeds the background's gradient by this many times `floor`, which is the lowest
    # threshold that any pixel has.
    edge: float = 1.5
    # A still blob is a ghost if less than this share of its outline has new edges, and the background has steeper
    # gradients along the outline than the frame has.
    ghost: float = 0.25
    fresh: float = 0.55  # The same share for a blob that is not still. Such a blob is weak, and is not absorbed.
    # A still blob that is not solid is probably a branch or a digit of an on-screen clock in two cases. The first is
    # that the blob touches the frame's border. The second is that the blob lies on background edges whose gradient is
    # over `old_edges` times the blob's contrast. Such a blob's score is capped at `doubtful`, which is too low to start
    # a track.
    old_edges: float = 0.3
    # The score of a blob on background edges is only capped if the blob's mean difference from the earlier frame is
    # also less than this share of its contrast.
    frozen: float = 0.1
    doubtful: float = 0.475


@kernel
def score_blobs(
    boxes: Matrix,
    mask: Plane,
    change: Plane,
    excess: Plane,
    spread: Plane,
    grey: Plane,
    background: Plane,
    earlier: Plane,
    floor: float,
    gain: float,
    rules: Scoring,
) -> Array:
    """Returns a BLOB row for each of the `boxes` [N, 4] that scores at least `rules.lowest`. All planes are [H, W].

    A pixel's threshold is `gain` times its `spread`, and at least `floor`.
    """
    blobs, count = np.zeros(len(boxes), BLOB), 0
    for box in boxes:
        x1, y1, x2, y2 = int(box[0]), int(box[1]), int(box[2]), int(box[3])
        across, down = (x2 - x1 + GRID - 1) // GRID, (y2 - y1 + GRID - 1) // GRID
        evidence, area, contrast, recent, lighter, outline, shaded = 0.0, 0, 0, 0, 0, 0, 0
        for y in range(y1 + down // 2, y2, down):
            for x in range(x1 + across // 2, x2, across):
                if mask[y, x]:
                    evidence += min(max(excess[y, x] / max(gain * spread[y, x], floor) - 1, 0), rules.most)
                    area, contrast, lighter = (
                        area + 1,
                        contrast + change[y, x],
                        lighter + (grey[y, x] > background[y, x]),
                    )
                    recent += int(abs(np.int64(grey[y, x]) - np.int64(earlier[y, x])))
                    shaded += rules.darkest * background[y, x] <= grey[y, x] <= background[y, x]
                    outline += _is_on_outline(mask, y, x)
        score = evidence / (evidence + rules.half / (across * down) + rules.half_a_pixel * outline)
        if score < rules.lowest or area < 3 or max(x2 - x1, y2 - y1) < 3:
            continue
        blob, count = blobs[count], count + 1
        blob.box[0], blob.box[1], blob.box[2], blob.box[3] = x1, y1, max(x2, x1 + 2), max(y2, y1 + 2)
        blob.score, blob.is_thin, blob.is_light = score, outline >= rules.thin * area, 2 * lighter > area
        blob.is_solid, blob.is_shade = outline < rules.solid * area, shaded >= rules.shade * area
        is_still = recent < rules.still * contrast
        if not is_still and score <= rules.doubtful:
            continue
        new, old, now = _edges(x1, y1, x2, y2, mask, change, grey, background, rules.edge * floor)
        # Ground that an object has only just uncovered is not still yet, and may share an edge with that object.
        is_bare = new < (rules.ghost if is_still else rules.fresh) and old > now
        blob.is_ghost = is_still and is_bare
        is_at_border = min(x1, y1, mask.shape[1] - x2, len(mask) - y2) <= 1
        is_on_old_edges = old > rules.old_edges * contrast / area and recent < rules.frozen * contrast
        if (is_bare and not is_still) or (is_still and not blob.is_solid and (is_at_border or is_on_old_edges)):
            blob.score = min(score, rules.doubtful)
    return blobs[:count]


@helper
def _is_on_outline(mask: Array, y: int, x: int) -> bool:
    return bool(min(mask[y - 1, x], mask[y + 1, x], mask[y, x - 1], mask[y, x + 1]) == 0)


@helper
def _edges(
    x1: int, y1: int, x2: int, y2: int, mask: Array, change: Array, grey: Array, background: Array, steep: float
) -> tuple[float, float, float]:
    """Measures the edges along a blob's outline.

    Returns the share of the outline at which the frame has a new edge, the background's mean gradient, and the frame's
    mean gradient.
    """
    outline = new = old = now = 0
    for y in range(y1, y2, (y2 - y1 + GRID - 1) // GRID):
        for x in range(x1, x2):
            if mask[y, x] and _is_on_outline(mask, y, x):
                before, after = _gradient(background, y, x), _gradient(grey, y, x)
                # The gradient of the difference image reveals an object that differs from the background only in
                # colour.
                new += max(after, _gradient(change, y, x) - 2 * before) - before > steep
                outline, old, now = outline + 1, old + before, now + after
    return new / max(outline, 1), old / max(outline, 1), now / max(outline, 1)


@helper
def _gradient(plane: Array, y: int, x: int) -> int:
    highest = lowest = plane[y, x]
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            highest, lowest = max(highest, plane[row, column]), min(lowest, plane[row, column])
    return int(np.int64(highest) - np.int64(lowest))

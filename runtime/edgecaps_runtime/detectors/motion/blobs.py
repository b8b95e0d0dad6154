"""Scoring of foreground blobs by their difference from the background, and recognition of ghosts and shadows."""

from typing import Annotated, NamedTuple

import numpy as np

from edgecaps_runtime.detectors.motion.outlines import DARKEST_SHADOW
from edgecaps_runtime.kernels import Matrix, Plane, array_type, helper, kernel
from edgecaps_runtime.types import Array

BLOB = np.dtype(
    [
        ("box", np.float64, 4),
        ("score", np.float64),
        ("is_ghost", np.bool_),  # The background still shows an object that has left.
        ("is_thin", np.bool_),  # Nearly all of its pixels are on its outline.
        ("is_solid", np.bool_),  # Few of its pixels are on its outline.
        ("is_shade", np.bool_),  # Nearly all of it is a little darker than the background.
        ("is_light", np.bool_),  # Most of it is lighter than the background.
    ],
    align=True,
)
Blobs = Annotated[Array, array_type(BLOB, 1)]
GRID = 20  # the most samples along a side of a box, which bounds the time that one box takes
# A shadow lies within this share of its caster's height from the caster, or within this many pixels.
SHADOW_REACH, MIN_SHADOW_REACH = 0.35, 3.0


class Scoring(NamedTuple):
    max_evidence: float = 2.0  # A pixel's evidence is excess / threshold - 1, clipped to the range from 0 to this.
    # A blob scores 0.5 when its evidence adds up to `half`, plus `half_per_outline` for each pixel of its outline.
    half: float = 4.5
    half_per_outline: float = 0.25
    min_score: float = 0.1
    thin: float = 0.9  # At least this share of a thin blob's pixels is on its outline.
    solid: float = 0.3  # Less than this share of a solid blob's pixels is on its outline.
    darkest: float = DARKEST_SHADOW
    shade: float = 0.9  # A blob is shade if at least this share of its pixels may be in shadow.
    still: float = 0.3  # A still blob differs from the earlier frame by less than this share of its contrast.
    edge: float = 1.5  # An edge is new if its gradient exceeds the background's by this many lowest thresholds.
    # A still blob is a ghost if new edges are less than this share of its outline, and the background's gradients along
    # the outline are steeper than the frame's.
    ghost: float = 0.25
    fresh: float = 0.55  # The same share for a blob that is not still. Such a blob is weak, and is not absorbed.
    # A still blob that is not solid is probably a branch or a digit of an on-screen clock if it touches the frame's
    # border. So it is if it lies on background gradients of over `old_edges` times its contrast, and differs from the
    # earlier frame by less than `frozen` times its contrast. It scores at most `doubtful`, too low to start a track.
    old_edges: float = 0.3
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
    """Returns a BLOB row for each of the `boxes` [N, 4] that scores at least `rules.min_score`."""
    blobs = np.zeros(len(boxes), BLOB)
    count = 0
    for box in boxes:
        x1, y1, x2, y2 = int(box[0]), int(box[1]), int(box[2]), int(box[3])
        step_x, step_y = (x2 - x1 + GRID - 1) // GRID, (y2 - y1 + GRID - 1) // GRID
        evidence = 0.0
        area = contrast = motion = lighter = shaded = outline = 0
        for y in range(y1 + step_y // 2, y2, step_y):
            for x in range(x1 + step_x // 2, x2, step_x):
                if mask[y, x]:
                    threshold = max(gain * spread[y, x], floor)
                    evidence += min(max(excess[y, x] / threshold - 1, 0), rules.max_evidence)
                    area += 1
                    contrast += change[y, x]
                    lighter += grey[y, x] > background[y, x]
                    motion += int(abs(np.int64(grey[y, x]) - np.int64(earlier[y, x])))
                    shaded += rules.darkest * background[y, x] <= grey[y, x] <= background[y, x]
                    outline += _is_on_outline(mask, y, x)
        score = evidence / (evidence + rules.half / (step_x * step_y) + rules.half_per_outline * outline)
        if score < rules.min_score or area < 3 or max(x2 - x1, y2 - y1) < 3:
            continue

        blob = blobs[count]
        count += 1
        blob.box[0], blob.box[1], blob.box[2], blob.box[3] = x1, y1, max(x2, x1 + 2), max(y2, y1 + 2)
        blob.score = score
        blob.is_thin = outline >= rules.thin * area
        blob.is_solid = outline < rules.solid * area
        blob.is_shade = shaded >= rules.shade * area
        blob.is_light = 2 * lighter > area
        is_still = motion < rules.still * contrast
        if not is_still and score <= rules.doubtful:
            continue

        new_edges, old_gradient, gradient = _edges(x1, y1, x2, y2, mask, change, grey, background, rules.edge * floor)
        # Ground that an object has only just uncovered is not still yet, and may share an edge with that object.
        is_bare = new_edges < (rules.ghost if is_still else rules.fresh) and old_gradient > gradient
        blob.is_ghost = is_still and is_bare
        is_at_border = min(x1, y1, mask.shape[1] - x2, len(mask) - y2) <= 1
        is_on_old_edges = old_gradient > rules.old_edges * contrast / area and motion < rules.frozen * contrast
        if (is_bare and not is_still) or (is_still and not blob.is_solid and (is_at_border or is_on_old_edges)):
            blob.score = min(score, rules.doubtful)
    return blobs[:count]


@kernel
def find_shadows(blobs: Blobs) -> Array:
    """Returns a mask of the `blobs` [N] that are shade, and lie near a blob that could cast them."""
    is_shadow = np.zeros(len(blobs), np.bool_)
    for row in range(len(blobs)):
        if not blobs[row].is_shade:
            continue
        own = blobs[row].box
        for other in blobs:
            gap = max(own[0] - other.box[2], other.box[0] - own[2], own[1] - other.box[3], other.box[1] - own[3])
            reach = max(SHADOW_REACH * (other.box[3] - other.box[1]), MIN_SHADOW_REACH)
            is_shadow[row] |= gap <= reach and not other.is_shade and not other.is_ghost
    return is_shadow


@helper
def _is_on_outline(mask: Array, y: int, x: int) -> bool:
    return bool(min(mask[y - 1, x], mask[y + 1, x], mask[y, x - 1], mask[y, x + 1]) == 0)


@helper
def _edges(
    x1: int, y1: int, x2: int, y2: int, mask: Array, change: Array, grey: Array, background: Array, steep: float
) -> tuple[float, float, float]:
    """Returns the share of a blob's outline that has a new edge, and the background's and the frame's mean gradient."""
    outline = new_edges = old_gradients = gradients = 0
    for y in range(y1, y2, (y2 - y1 + GRID - 1) // GRID):
        for x in range(x1, x2):
            if mask[y, x] and _is_on_outline(mask, y, x):
                before, after = _gradient(background, y, x), _gradient(grey, y, x)
                # The change's gradient reveals an object that differs from the background only in colour.
                new_edges += max(after, _gradient(change, y, x) - 2 * before) - before > steep
                old_gradients += before
                gradients += after
                outline += 1
    outline = max(outline, 1)
    return new_edges / outline, old_gradients / outline, gradients / outline


@helper
def _gradient(plane: Array, y: int, x: int) -> int:
    highest = lowest = plane[y, x]
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            highest = max(highest, plane[row, column])
            lowest = min(lowest, plane[row, column])
    return int(np.int64(highest) - np.int64(lowest))

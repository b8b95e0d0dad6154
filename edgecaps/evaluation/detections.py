"""Scoring of a learnt detector's boxes against a tile's boxes, without a tracker."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from edgecaps.data.tiles.tile import Tile
from edgecaps.evaluation.tracks import MATCH_IOU
from edgecaps_runtime.detectors.learned.pyramid import OVERLAP, belong
from edgecaps_runtime.imaging.boxes import centres, ious
from edgecaps_runtime.types import Array, Detections

THRESHOLDS = np.arange(0.1, 0.8, 0.01)
F1_TOLERANCE = 0.015  # An F1 this close to the best counts as equally good.


class Judged(NamedTuple):
    found: Detections  # without those in ignored regions
    is_right: Array
    scores_of_true: Array  # for each of the tile's own boxes, its detection's score, or 0 if it was missed
    weight: float


def judge(found: Detections, tile: Tile) -> Judged:
    """Matches greedily in order of confidence, so the same matching is valid at every threshold.

    Objects and detections whose size belongs to another pyramid level count as neither right nor wrong.
    """
    found = found[belong(found.boxes, tile.level, OVERLAP)]
    found = found[np.argsort(-found.scores)]
    is_own = belong(tile.boxes, tile.level)
    is_right = np.zeros(len(found), bool)
    is_wrong = belong(found.boxes, tile.level)
    scores_of_true = np.zeros(len(tile.boxes))
    overlaps = ious(found.boxes, tile.boxes)
    for row in np.flatnonzero((overlaps >= MATCH_IOU).any(axis=1)):
        unmatched = overlaps[row] * (scores_of_true == 0)
        best = unmatched.argmax()
        if unmatched[best] >= MATCH_IOU:
            is_right[row] = is_own[best]
            is_wrong[row] = False
            scores_of_true[best] = found.scores[row]
    height, width = tile.ignored.shape
    x, y = np.clip(centres(found.boxes), 0, np.array([width - 1, height - 1])).astype(int).T
    is_scored = is_right | (is_wrong & ~tile.ignored[y, x])
    return Judged(found[is_scored], is_right[is_scored], scores_of_true[is_own], tile.weight)


def figures_at(judged: Iterable[Judged], thresholds: Array) -> dict[str, Array]:
    right = np.zeros(len(thresholds))
    found = np.zeros(len(thresholds))
    true = 0.0
    for one in judged:
        is_kept = one.found.scores[:, None] >= thresholds
        right += one.weight * is_kept[one.is_right].sum(axis=0)
        found += one.weight * is_kept.sum(axis=0)
        true += one.weight * len(one.scores_of_true)
    return {
        "recall": right / max(true, 1),
        "precision": right / np.maximum(found, 1),
        "f1": 2 * right / np.maximum(true + found, 1),
    }


def best_threshold(judged: Iterable[Judged]) -> dict[str, float]:
    """Returns the highest threshold whose F1 is nearly the best, with its recall, precision and F1.

    High is preferred, because a detection has to reach the threshold only to start a track, and not to continue one.
    """
    figures = {"threshold": THRESHOLDS} | figures_at(judged, THRESHOLDS)
    f1 = figures["f1"]
    chosen = np.flatnonzero(f1 >= f1.max() - F1_TOLERANCE)[-1] if f1.any() else 0
    return {name: round(float(values[chosen]), 4) for name, values in figures.items()}

"""Scoring of a learnt detector's boxes against a scene's boxes, without a tracker."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from edgecaps.data.tiles.tile import Tile
from edgecaps.evaluation.tracks import MATCH_IOU
from edgecaps_runtime.detectors.learned.pyramid import OVERLAP, belong
from edgecaps_runtime.imaging.boxes import centres, ious
from edgecaps_runtime.types import Array, Detections

THRESHOLDS = np.arange(0.1, 0.8, 0.01)
# An F1 within this distance of the best F1 counts as equally good.
F1_TOLERANCE = 0.015


class Judged(NamedTuple):
    # Detections in ignored regions are left out.
    found: Detections
    is_right: Array
    # This holds the score of the detection that matched each of the scene's own boxes, or 0 for a missed box.
    scores_of_true: Array
    weight: float


def judge(found: Detections, tile: Tile) -> Judged:
    """Matches detections to a scene's boxes.

    Matching is greedy in order of confidence, so the same matching is valid at every threshold.
    Objects and detections whose size belongs to another pyramid level count as neither right nor wrong.
    """
    found = found[belong(found.boxes, tile.level, OVERLAP)]
    found, is_own = found[np.argsort(-found.scores)], belong(tile.boxes, tile.level)
    overlaps, is_right = ious(found.boxes, tile.boxes), np.zeros(len(found), bool)
    scores_of_true, is_wrong = np.zeros(len(tile.boxes)), belong(found.boxes, tile.level)
    for row in np.flatnonzero((overlaps >= MATCH_IOU).any(axis=1)):
        if (free := overlaps[row] * (scores_of_true == 0)).max() >= MATCH_IOU:
            is_right[row], is_wrong[row], scores_of_true[free.argmax()] = (
                is_own[free.argmax()],
                False,
                found.scores[row],
            )
    x, y = np.clip(centres(found.boxes), 0, np.subtract(tile.ignored.shape[::-1], 1)).astype(int).T
    counts = is_right | (is_wrong & ~tile.ignored[y, x])
    return Judged(found[counts], is_right[counts], scores_of_true[is_own], tile.weight)


def figures_at(judged: Iterable[Judged], thresholds: Array) -> dict[str, Array]:
    right, found, true = np.zeros(len(thresholds)), np.zeros(len(thresholds)), 0.0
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

    A high threshold is preferred because a detection has to reach the threshold only to start a track, and not to
    continue one.
    """
    figures = figures_at(judged, THRESHOLDS)
    chosen = np.flatnonzero(figures["f1"] >= figures["f1"].max() - F1_TOLERANCE)[-1] if figures["f1"].any() else 0
    return {name: round(float(values[chosen]), 4) for name, values in ({"threshold": THRESHOLDS} | figures).items()}

"""The score threshold below which a crop is reported as unknown."""

import numpy as np

from edgecaps.model.objective import Objective
from edgecaps.training.data import TrainingData
from edgecaps.training.samples import jittered, on_cpu
from edgecaps.training.trainer import scores_of
from edgecaps_runtime.types import Array

KNOWN_ACCEPTED = 0.95
MIN_IMAGES = 20


def threshold_of(scores: Array, targets: Array, *, is_guess: bool) -> float:
    """Returns the score that 95% of the correctly recognized images reach."""
    is_right = scores.argmax(axis=1) == targets
    best = scores.max(axis=1)
    threshold = float(np.quantile(best[is_right] if is_right.any() else best, 1 - KNOWN_ACCEPTED, method="lower"))
    # With `is_guess`, the scores are from training images, which score higher than new images will. And the lowest of
    # a handful of scores says little about the lowest 5%. In both cases the threshold is lowered.
    if is_guess or len(scores) < MIN_IMAGES:
        threshold = (threshold + float(np.median(scores.mean(axis=1)))) / 2
    return round(threshold, 4)


def moved_threshold(threshold: float, before: Objective, after: Objective, data: TrainingData) -> float:
    """Returns the threshold for refitted weights, for which no unseen image is left.

    The networks from `before` and `after` the refit score the same augmented training images. The old threshold lies at
    some quantile of the old scores. It is multiplied by the ratio of the new scores to the old scores at that quantile.
    """
    crops = jittered(before, data).crops
    old, new = (scores_of(on_cpu(objective).network, crops).max(axis=1) for objective in (before, after))
    share = max(float(np.mean(old < threshold)), 1 - KNOWN_ACCEPTED)
    return round(min(threshold * float(np.quantile(new, share) / np.quantile(old, share)), float(new.max())), 4)

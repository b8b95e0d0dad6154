"""The score under which a crop is unknown."""

import numpy as np

from edgecaps.model.objective import Objective
from edgecaps.training.data import TrainingData
from edgecaps.training.samples import jittered, on_cpu
from edgecaps.training.trainer import scores_of
from edgecaps_runtime.types import Array

KNOWN_ACCEPTED = 0.95


def threshold_of(scores: Array, targets: Array, *, is_guess: bool) -> float:
    """The score that 95% of the rightly recognized images reach."""
    is_right = scores.argmax(axis=1) == targets
    best = scores.max(axis=1)
    threshold = float(np.quantile(best[is_right] if is_right.any() else best, 1 - KNOWN_ACCEPTED, method="lower"))
    if is_guess:  # images that were trained on score higher than new ones will
        threshold = (threshold + float(np.median(scores.mean(axis=1)))) / 2
    return round(threshold, 4)


def moved_threshold(threshold: float, before: Objective, after: Objective, data: TrainingData) -> float:
    """The threshold for refitted weights, for which no unseen image is left.

    Both networks score the same jittered training images. The threshold moves as the scores at its quantile do.
    """
    crops = jittered(before, data).crops
    old, new = (scores_of(on_cpu(objective).network, crops).max(axis=1) for objective in (before, after))
    share = max(float(np.mean(old < threshold)), 1 - KNOWN_ACCEPTED)
    return round(min(threshold * float(np.quantile(new, share) / np.quantile(old, share)), float(new.max())), 4)

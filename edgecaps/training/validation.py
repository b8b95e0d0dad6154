"""A trained recognizer's figures, the threshold below which a crop is unknown, and warnings about weak classes."""

import logging
from collections import Counter
from typing import Any

import numpy as np

from edgecaps.evaluation.statistics import accuracy, accuracy_by_class
from edgecaps.model.objective import Objective
from edgecaps.training.data import TrainingData
from edgecaps.training.trainer import Trainer, scores_of
from edgecaps_calibration.sets import CropSet
from edgecaps_runtime.errors import some
from edgecaps_runtime.types import Array

log = logging.getLogger(__name__)

KNOWN_ACCEPTED = 0.95  # of the correctly recognized images reach the threshold
MIN_THRESHOLD_IMAGES = 20
MIN_CLASS_TOP1, MIN_CLASS_COUNT = 0.5, 5  # A class fails with less accuracy, if it has this many validation images.
FEW_GROUPS = 5


def validate(trainer: Trainer, data: TrainingData) -> dict[str, Any]:
    objective = trainer.objective.on_cpu()
    figures = _figures(objective, data)
    _warn_of_weak_classes(figures.get("val_classes", []), data, flips=objective.settings.flip)
    return {
        "best_epoch": trainer.best_epoch,
        "labels": data.labels,
        **figures,
        "threshold": _threshold(objective, data),
    }


def refitted_threshold(threshold: float, before: Objective, after: Objective, data: TrainingData) -> float:
    """No unseen image is left after a refit, so the threshold moves as its quantile of the training scores does."""
    crops = data.augmented_crops(before.settings).crops
    old = scores_of(before.on_cpu().network, crops).max(axis=1)
    new = scores_of(after.on_cpu().network, crops).max(axis=1)
    share = max(float(np.mean(old < threshold)), 1 - KNOWN_ACCEPTED)
    ratio = float(np.quantile(new, share) / np.quantile(old, share))
    return round(min(threshold * ratio, float(new.max())), 4)


def _figures(objective: Objective, data: TrainingData) -> dict[str, Any]:
    if not data.validation:
        return {"val_top1": None, "val_count": 0}
    truth = data.targets(data.validation)

    def is_right(crops: CropSet) -> Array:
        return np.asarray(scores_of(objective.network, crops.crops).argmax(axis=1) == truth)

    right = is_right(data.validation)
    figures = {f"val_{name}": value for name, value in accuracy(right, data.validation_groups).items()}
    figures["val_classes"] = accuracy_by_class(right, data.validation_groups, truth, data.classes)
    sizes = objective.settings.sizes
    if len(sizes) > 1:
        figures["val_sizes"] = []
        for size in dict.fromkeys([sizes[0], sizes[len(sizes) // 2], sizes[-1]]):
            right = is_right(data.validation.at_sizes([size], objective.settings.vlr_shape))
            figures["val_sizes"].append({"side": max(size), "top1": float(right.mean())})
    return figures


def _threshold(objective: Objective, data: TrainingData) -> float:
    crops = data.scored_crops(objective.settings)
    scores = scores_of(objective.network, crops.crops)
    is_right = scores.argmax(axis=1) == data.targets(crops)
    best = scores.max(axis=1)
    threshold = float(np.quantile(best[is_right] if is_right.any() else best, 1 - KNOWN_ACCEPTED, method="lower"))
    # Training images score higher than new ones will, and a handful of scores say little about the lowest 5%.
    if not data.validation or len(scores) < MIN_THRESHOLD_IMAGES:
        threshold = (threshold + float(np.median(scores.mean(axis=1)))) / 2
    return round(threshold, 4)


def _warn_of_weak_classes(rows: list[dict[str, Any]], data: TrainingData, *, flips: bool) -> None:
    if failing := [row for row in rows if row["top1"] < MIN_CLASS_TOP1 and row["count"] >= MIN_CLASS_COUNT]:
        log.warning(
            "These classes mostly fail in validation: %s. Check their labels and add examples; "
            "eval --report shows what they are taken for.%s",
            some([f"{row['label']} ({row['top1']:.0%})" for row in failing]),
            " If one is another's mirror image, leave out --flip." if flips else "",
        )
    class_and_group = np.unique(np.column_stack([data.targets(data.vlr), data.groups])[data.training], axis=0)
    groups = Counter(class_and_group[:, 0].tolist())
    if thin := [f"{name} ({groups[n]})" for n, name in enumerate(data.classes) if groups[n] <= FEW_GROUPS]:
        log.warning(
            "These classes were learnt from only a handful of separate images, tracks or clips: %s. "
            "Expect much less on new ones, and add some.",
            some(thin),
        )

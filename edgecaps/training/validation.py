"""What validation says about a trained network, and where that should not be trusted."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from edgecaps.evaluation.statistics import accuracy, accuracy_by_class
from edgecaps.model.network import Network
from edgecaps.training.data import TrainingData
from edgecaps.training.trainer import scores_of
from edgecaps_calibration.sets import CropSet
from edgecaps_runtime.errors import some
from edgecaps_runtime.types import Array, Shape, Size

log = logging.getLogger(__name__)

HANDFUL = 5  # of groups, or of validation images
FAILING = 0.5  # a class's top-1


def validation_figures(network: Network, data: TrainingData, sizes: Sequence[Size], shape: Shape) -> dict[str, Any]:
    if not (validation := data.validation):
        return {"val_top1": None, "val_count": 0}
    truth = data.targets(validation)

    def is_right(crops: CropSet) -> Array:
        return np.asarray(scores_of(network, crops.crops).argmax(axis=1) == truth)

    right = is_right(validation)
    figures = {f"val_{name}": value for name, value in accuracy(right, data.validation_groups).items()}
    figures["val_classes"] = accuracy_by_class(right, data.validation_groups, truth, data.classes)
    if len(sizes) > 1:
        shown = dict.fromkeys([sizes[0], sizes[len(sizes) // 2], sizes[-1]])
        figures["val_sizes"] = [
            {"side": max(size), "top1": float(is_right(validation.at_sizes([size], shape)).mean())} for size in shown
        ]
    return figures


def warn_of_weak_classes(figures: dict[str, Any], data: TrainingData, *, flips: bool) -> None:
    rows = figures.get("val_classes", [])
    if failing := [row for row in rows if row["top1"] < FAILING and row["count"] >= HANDFUL]:
        log.warning(
            "These classes mostly fail in validation: %s. Check their labels and add examples; "
            "eval --report shows what they are taken for.%s",
            some([f"{row['label']} ({row['top1']:.0%})" for row in failing]),
            " If one is another's mirror image, leave out --flip." * flips,
        )
    pairs = np.unique(np.column_stack([data.targets(data.vlr), data.groups])[data.training], axis=0)
    groups = Counter(pairs[:, 0].tolist())
    if thin := [f"{name} ({groups[n]})" for n, name in enumerate(data.classes) if groups[n] <= HANDFUL]:
        log.warning(
            "These classes were learnt from only a handful of separate images, tracks or clips: %s. "
            "Expect much less on new ones, and add some.",
            some(thin),
        )

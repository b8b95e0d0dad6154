"""The validation metrics of a trained network, and warnings about classes whose results are weak or unreliable."""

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

# A class with no more training groups than this gets a warning.
# A class also needs this many validation images before it is reported as failing.
FEW_EXAMPLES = 5
# A class whose top-1 accuracy is below this is reported as failing.
MIN_CLASS_TOP1 = 0.5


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
    if failing := [row for row in rows if row["top1"] < MIN_CLASS_TOP1 and row["count"] >= FEW_EXAMPLES]:
        log.warning(
            "These classes mostly fail in validation: %s. Check their labels and add examples; "
            "eval --report shows what they are taken for.%s",
            some([f"{row['label']} ({row['top1']:.0%})" for row in failing]),
            " If one is another's mirror image, leave out --flip." * flips,
        )
    pairs = np.unique(np.column_stack([data.targets(data.vlr), data.groups])[data.training], axis=0)
    groups = Counter(pairs[:, 0].tolist())
    if thin := [f"{name} ({groups[n]})" for n, name in enumerate(data.classes) if groups[n] <= FEW_EXAMPLES]:
        log.warning(
            "These classes were learnt from only a handful of separate images, tracks or clips: %s. "
            "Expect much less on new ones, and add some.",
            some(thin),
        )

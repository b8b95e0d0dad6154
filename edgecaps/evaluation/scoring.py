"""A model's scores on a labelled data set, with classes matched by name."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edgecaps.data.dataset import Dataset, Sample
from edgecaps.data.decode import decode
from edgecaps.evaluation.statistics import interval
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.types import Array


@dataclass(frozen=True)
class Scored:
    classes: tuple[str, ...]
    samples: list[Sample]
    crops: Array
    scores: Array
    truth: Array  # a position in `classes`, or -1 for a class that the model lacks

    @property
    def right(self) -> Array:
        return np.asarray(self.scores.argmax(axis=1) == self.truth)

    def figures(self) -> dict[str, Any]:
        right = self.right
        in_top5 = (np.argsort(-self.scores, axis=1, kind="stable")[:, :5] == self.truth[:, None]).any(axis=1)
        return {
            "top1": float(right.mean()),
            "top5": float(in_top5.mean()),
            "count": len(right),
            "top1_interval": interval(int(right.sum()), len(right)),
            "top5_interval": interval(int(in_top5.sum()), len(right)),
            "classes": [self._class_figures(number, right) for number in np.unique(self.truth)],
        }

    def _class_figures(self, number: int, right: Array) -> dict[str, Any]:
        own = right[self.truth == number]
        return {
            "label": self.classes[number],
            "count": len(own),
            "top1": float(own.mean()),
            "top1_interval": interval(int(own.sum()), len(own)),
        }


def score(recognizer: Recognizer, dataset: Dataset) -> Scored:
    samples, (crops,) = decode(dataset, recognizer.shape)
    positions: dict[str | None, int] = {name: position for position, name in enumerate(recognizer.classes)}
    truth = np.array([positions.get(sample.label, -1) for sample in samples])
    return Scored(recognizer.classes, samples, crops, recognizer.scores(crops), truth)

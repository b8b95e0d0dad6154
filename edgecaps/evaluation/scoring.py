"""A model's scores on a labelled data set, with classes matched by name."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edgecaps.data.dataset import Dataset, Sample, group_numbers
from edgecaps.data.decode import decode
from edgecaps.evaluation.statistics import accuracy, accuracy_by_class
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.types import Array

CHUNK = 1024  # All the scores of many images and many classes would not fit in memory at once.


@dataclass(frozen=True)
class Scored:
    classes: tuple[str, ...]
    samples: list[Sample]
    crops: Array
    truth: Array  # indices into `classes`, or -1 for a class that the model lacks
    guesses: Array
    ranks: Array  # of the true class, from 0
    genuine: Array  # the score of the true class
    impostor: Array  # the best score among the other classes

    @property
    def right(self) -> Array:
        return np.asarray(self.guesses == self.truth)

    @property
    def best(self) -> Array:
        return np.asarray(np.maximum(self.genuine, self.impostor))

    def figures(self) -> dict[str, Any]:
        groups = group_numbers(self.samples)
        top5 = accuracy(self.ranks < 5, groups)
        return accuracy(self.right, groups) | {
            "top5": top5["top1"],
            "top5_interval": top5["top1_interval"],
            "classes": accuracy_by_class(self.right, groups, self.truth, self.classes),
        }


def score(recognizer: Recognizer, dataset: Dataset) -> Scored:
    samples, (crops,) = decode(dataset, recognizer.crop_shape)
    positions: dict[str | None, int] = {name: position for position, name in enumerate(recognizer.classes)}
    truth = np.array([positions.get(sample.label, -1) for sample in samples])
    chunks = [slice(start, start + CHUNK) for start in range(0, len(crops), CHUNK)]
    parts = [_summed_up(recognizer.scores(crops[chunk]), truth[chunk]) for chunk in chunks]
    guesses, ranks, genuine, impostor = map(np.concatenate, zip(*parts, strict=True))
    return Scored(recognizer.classes, samples, crops, truth, guesses, ranks, genuine, impostor)


def _summed_up(scores: Array, truth: Array) -> tuple[Array, Array, Array, Array]:
    offsets = np.arange(scores.shape[1]) - truth[:, None]  # [N, classes], 0 at the true class
    genuine = np.where(offsets == 0, scores, 0).max(axis=1, keepdims=True)
    impostor = np.where(offsets == 0, 0, scores).max(axis=1)
    ranks = ((scores > genuine) | ((scores == genuine) & (offsets < 0))).sum(axis=1)  # Ties go as in argmax.
    return scores.argmax(axis=1), ranks, genuine[:, 0], impostor

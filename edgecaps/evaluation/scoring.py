"""A model's scores on a labelled data set, with classes matched by name."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edgecaps.data.dataset import Dataset, Sample, group_numbers
from edgecaps.data.decode import decode
from edgecaps.evaluation.statistics import accuracy, accuracy_by_class
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.types import Array

# Images are scored in chunks, because all the scores for many images and many classes would not fit in memory.
CHUNK = 1024


@dataclass(frozen=True)
class Scored:
    classes: tuple[str, ...]
    samples: list[Sample]
    crops: Array
    # Each value is an index into `classes`, or -1 for a class that the model lacks.
    truth: Array
    guesses: Array
    # This is the rank of each image's true class, starting at 0.
    ranks: Array
    # This is the score of each image's true class.
    genuine: Array
    # This is each image's best score among the other classes.
    impostor: Array

    @property
    def right(self) -> Array:
        return np.asarray(self.guesses == self.truth)

    @property
    def best(self) -> Array:
        return np.asarray(np.maximum(self.genuine, self.impostor))

    def figures(self) -> dict[str, Any]:
        right, groups = self.right, group_numbers(self.samples)
        top5 = accuracy(self.ranks < 5, groups)
        return accuracy(right, groups) | {
            "top5": top5["top1"],
            "top5_interval": top5["top1_interval"],
            "classes": accuracy_by_class(right, groups, self.truth, self.classes),
        }


def score(recognizer: Recognizer, dataset: Dataset) -> Scored:
    samples, (crops,) = decode(dataset, recognizer.crop_shape)
    positions: dict[str | None, int] = {name: position for position, name in enumerate(recognizer.classes)}
    truth = np.array([positions.get(sample.label, -1) for sample in samples])
    chunks = (np.s_[at : at + CHUNK] for at in range(0, len(crops), CHUNK))
    parts = [_summed_up(recognizer.scores(crops[chunk]), truth[chunk]) for chunk in chunks]
    return Scored(recognizer.classes, samples, crops, truth, *map(np.concatenate, zip(*parts, strict=True)))


def _summed_up(scores: Array, truth: Array) -> tuple[Array, ...]:
    offsets = np.arange(scores.shape[1]) - truth[:, None]
    genuine = np.where(offsets == 0, scores, 0).max(axis=1, keepdims=True)
    ranks = ((scores > genuine) | ((scores == genuine) & (offsets < 0))).sum(axis=1)
    return scores.argmax(axis=1), ranks, genuine[:, 0], np.where(offsets == 0, 0, scores).max(axis=1)

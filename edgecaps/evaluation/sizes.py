"""Accuracy against the size of the object."""

from dataclasses import replace
from functools import partial

import numpy as np

from edgecaps.data.dataset import Dataset, Sample
from edgecaps.evaluation.scoring import Scored
from edgecaps_runtime.imaging.images import at_most, shrink
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.types import Array

SIDES = (4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32)
MAX_IMAGES = 2000


def shrunk(dataset: Dataset, side: int) -> Dataset:
    return replace(dataset, samples=[sample._replace(read=partial(_read, sample, side)) for sample in dataset.samples])


def _read(sample: Sample, side: int) -> Array:
    return at_most(sample.read(), side)


def accuracy_by_size(recognizer: Recognizer, scored: Scored) -> dict[int, float]:
    """Returns the top-1 accuracy for each size, after shrinking every image's longer side to that many pixels.

    The sizes go up to the median size of the images.
    """
    chosen = np.sort(np.random.default_rng(0).permutation(len(scored.samples))[:MAX_IMAGES])
    typical = int(
        np.median([max(scored.samples[index].read().shape[:2]) for index in chosen[:: len(chosen) // 100 + 1]])
    )
    crops: dict[int, list[Array]] = {min(side, typical): [] for side in SIDES}
    for index in chosen:
        image = scored.samples[index].read()
        for side, own in crops.items():
            own.append(shrink(at_most(image, side), recognizer.crop_shape))
    guesses = {side: recognizer.scores(np.array(own)).argmax(axis=1) for side, own in crops.items()}
    return {side: float(np.mean(own == scored.truth[chosen])) for side, own in guesses.items()}

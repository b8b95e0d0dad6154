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
    """Returns the top-1 accuracy with the images' longer side shrunk to each length, up to the images' median."""
    chosen = np.sort(np.random.default_rng(0).permutation(len(scored.samples))[:MAX_IMAGES])
    measured = chosen[:: len(chosen) // 100 + 1]
    median = int(np.median([max(scored.samples[index].read().shape[:2]) for index in measured]))
    crops_by_side: dict[int, list[Array]] = {min(side, median): [] for side in SIDES}
    for index in chosen:
        image = scored.samples[index].read()
        for side, crops in crops_by_side.items():
            crops.append(shrink(at_most(image, side), recognizer.crop_shape))
    return {
        side: float(np.mean(recognizer.scores(np.array(crops)).argmax(axis=1) == scored.truth[chosen]))
        for side, crops in crops_by_side.items()
    }

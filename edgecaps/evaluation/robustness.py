"""Tests on harder images: smaller ones, and the affine deformations of Ohta et al., section V."""

from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image

from edgecaps.data.dataset import Dataset, Sample
from edgecaps.evaluation.scoring import Scored
from edgecaps_runtime.imaging.images import at_most, shrink
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.types import Array

SIDES = (4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32)
MAX_IMAGES = 2000
DEGREES, SHEAR, ZOOM = 20, 0.2, 0.2


def degraded(dataset: Dataset, side: int | None, *, deform: bool = False) -> Dataset:
    """Returns the data set with each image deformed, and then shrunk to at most `side` pixels."""

    def read(sample: Sample, number: int) -> Array:
        pixels = _deform(sample.read(), number) if deform else sample.read()
        return at_most(pixels, side) if side else pixels

    samples = [sample._replace(read=partial(read, sample, number)) for number, sample in enumerate(dataset.samples)]
    return replace(dataset, samples=samples)


def _deform(pixels: Array, number: int) -> Array:
    """Rotates, shears and scales an image about its centre. The corners that this uncovers are black."""
    limits = np.radians(DEGREES), SHEAR, SHEAR, ZOOM
    angle, shear_x, shear_y, zoom = np.random.default_rng((0, number)).uniform(-1, 1, 4) * limits
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    inverse = np.linalg.inv((1 + zoom) * np.array([[1, shear_x], [shear_y, 1]]) @ rotation)
    image = Image.fromarray(pixels)
    centre = np.array(image.size) / 2
    coefficients = np.column_stack([inverse, centre - inverse @ centre]).ravel().tolist()
    return np.asarray(image.transform(image.size, Image.Transform.AFFINE, coefficients, Image.Resampling.BILINEAR))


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

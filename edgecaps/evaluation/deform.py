"""The affine deformation test of Ohta et al., section V."""

from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image

from edgecaps.data.dataset import Dataset, Sample
from edgecaps_runtime.types import Array

DEGREES, SHEAR, ZOOM = 20, 0.2, 0.2


def deformed(dataset: Dataset) -> Dataset:
    samples = [sample._replace(read=partial(_deform, sample, n)) for n, sample in enumerate(dataset.samples)]
    return replace(dataset, samples=samples)


def _deform(sample: Sample, number: int) -> Array:
    """Rotates, shears and scales an image about its centre. The corners that this uncovers are black."""
    limits = np.radians(DEGREES), SHEAR, SHEAR, ZOOM
    angle, shear_x, shear_y, zoom = np.random.default_rng((0, number)).uniform(-1, 1, 4) * limits
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    inverse = np.linalg.inv((1 + zoom) * np.array([[1, shear_x], [shear_y, 1]]) @ rotation)
    image = Image.fromarray(sample.read())
    centre = np.array(image.size) / 2
    coefficients = np.column_stack([inverse, centre - inverse @ centre]).ravel().tolist()
    return np.asarray(image.transform(image.size, Image.Transform.AFFINE, coefficients, Image.Resampling.BILINEAR))

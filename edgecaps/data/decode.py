"""Decoding a data set once, to the sizes that a model needs."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from edgecaps.data.dataset import Dataset, Sample
from edgecaps.data.storage import allocate
from edgecaps.progress import progress_bar
from edgecaps_calibration.sets import CropSet, balanced_order
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import DamagedImage, shrink
from edgecaps_runtime.system.machine import usable_cores
from edgecaps_runtime.types import Array, Shape

log = logging.getLogger(__name__)

_CHUNK = 128
_WARNINGS_IN_FULL = 10


def decode(dataset: Dataset, *shapes: Shape) -> tuple[list[Sample], list[Array]]:
    """Returns the readable samples, and their images at each shape. Damaged files are logged and skipped."""
    samples = dataset.samples
    arrays = [allocate((len(samples), shape.height, shape.width, shape.channels)) for shape in shapes]
    damaged: dict[int, DamagedImage] = {}

    def work(start: int) -> None:
        for index, sample in enumerate(samples[start : start + _CHUNK], start):
            try:
                pixels = sample.read()
            except DamagedImage as error:
                damaged[index] = error
                continue
            for array, shape in zip(arrays, shapes, strict=True):
                array[index] = shrink(pixels, shape)

    with ThreadPoolExecutor(min(usable_cores(), 8)) as pool, progress_bar("Reading images", len(samples)) as advance:
        for _ in pool.map(work, range(0, len(samples), _CHUNK)):
            advance(_CHUNK)
    return _without(damaged, dataset, arrays) if damaged else (samples, arrays)


def _without(
    damaged: dict[int, DamagedImage], dataset: Dataset, arrays: list[Array]
) -> tuple[list[Sample], list[Array]]:
    kept = [index for index in range(len(dataset.samples)) if index not in damaged]
    if not kept:
        raise UserError(f"No image of {dataset.name} can be read. {damaged[0]}")
    for index in sorted(damaged)[:_WARNINGS_IN_FULL]:
        log.warning("%s", damaged[index])
    log.warning("Skipped %d of the %d images of %s.", len(damaged), len(dataset.samples), dataset.name)
    # Each array is compacted in place, since a copy may not fit in memory.
    for array in arrays:
        for row, index in enumerate(kept):
            array[row] = array[index]
    return [dataset.samples[index] for index in kept], [array[: len(kept)] for array in arrays]


def labels_of(samples: Sequence[Sample]) -> Array | None:
    labels = [sample.label for sample in samples]
    return None if None in labels else np.array(labels, str)


def crop_set(dataset: Dataset, shape: Shape, count: int | None = None, seed: int = 0) -> CropSet:
    """Decodes a whole data set or, with `count`, only a class-balanced sample of it."""
    if count:
        order = balanced_order([sample.label for sample in dataset.samples], seed)
        dataset = replace(dataset, samples=[dataset.samples[index] for index in order[:count]])
    samples, (crops,) = decode(dataset, shape)
    return CropSet(crops, labels_of(samples))

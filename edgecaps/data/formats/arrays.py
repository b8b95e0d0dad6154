"""Conversion of image and label arrays to samples. Ambiguous arrays are refused."""

from functools import partial

import numpy as np

from edgecaps.data.dataset import Sample, class_name
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.types import Array

MAX_IMAGES = 10_000_000


def samples_from_arrays(
    name: object, images: Array, labels: Array | None, classes: Array | None = None
) -> list[Sample]:
    images = _channels_last(images, name)
    if len(images) > MAX_IMAGES:
        raise UserError(f"{name} is past the limit of {MAX_IMAGES:,} images. Split it.")
    names = [None] * len(images) if labels is None else _label_names(labels, classes, name)
    if len(names) != len(images):
        raise UserError(f"{name} has {len(images)} images and {len(names)} labels. Give one label for each image.")
    scale = _scale(images, name)
    return [Sample(partial(_pixels, images, at, scale), f"{name}[{at}]", label) for at, label in enumerate(names)]


def _pixels(images: Array, index: int, scale: float) -> Array:
    image = images[index]
    return image if image.dtype == np.uint8 else np.asarray((image * scale).round(), np.uint8)


def _channels_last(images: Array, name: object) -> Array:
    if images.ndim == 4:
        may_be_first = images.shape[1] in (1, 3)
        may_be_last = images.shape[3] in (1, 3, 4)
        if may_be_first != may_be_last or (may_be_first and images.shape[3] == 4):
            images = images.transpose(0, 2, 3, 1) if may_be_first else images[..., :3]
            images = images[..., 0] if images.shape[3] == 1 else images
            if images.size:
                return images
    elif images.ndim == 3 and images.size:
        return images
    raise UserError(
        f"The images of {name} have the shape {images.shape}, which is empty or unclear. "
        "Save them as [N, height, width] or [N, height, width, 3]."
    )


def _scale(images: Array, name: object) -> float:
    if images.dtype == np.uint8:
        return 1.0
    if images.dtype.kind not in "biuf":
        raise UserError(f"The images of {name} are {images.dtype}, not pixels. Save them as uint8.")
    low, high = float(images.min()), float(images.max())
    if low >= 0 and high <= 1.001 and images.dtype.kind in "bf":
        return 255.0
    if low >= 0 and (high == 255 or 16 < high < 255):
        return 1.0
    if images.dtype == np.uint16 and high > 255:
        return 1 / 257
    raise UserError(f"The pixels of {name} run from {low:g} to {high:g}. Save them as uint8, or as floats from 0 to 1.")


def _label_names(labels: Array, classes: Array | None, name: object) -> list[str]:
    if labels.ndim == 2 and labels.shape[1] > 1 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        labels = labels.argmax(axis=1)  # They were one-hot.
    if not labels.ndim or labels.size != len(labels):
        raise UserError(f"The labels of {name} have the shape {labels.shape}. Give one label for each image.")
    labels = labels.ravel()
    if labels.dtype.kind in "US":
        return _texts(labels)
    if labels.dtype.kind not in "biuf" or not (np.isfinite(labels) & (labels == labels.astype(float).round())).all():
        raise UserError(f"The labels of {name} are not whole numbers or text. Save one class for each image.")
    numbers = labels.astype(np.int64)
    if classes is None or not numbers.size:
        return _texts(numbers)
    names = _texts(classes.ravel())
    first = 1 if numbers.min() >= 1 and numbers.max() == len(names) else 0
    if numbers.min() < first or numbers.max() >= len(names) + first:
        raise UserError(
            f"The labels of {name} run from {numbers.min()} to {numbers.max()}, but it names {len(names)} classes. "
            "Make each label a position in `classes`, from 0."
        )
    return [names[number - first] for number in numbers.tolist()]


def _texts(values: Array) -> list[str]:
    texts = (value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values.tolist())
    return [class_name(text) for text in texts]

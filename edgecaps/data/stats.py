"""Statistics of a sample of the images, which decide how to train on them and how to frame crops at the camera."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from edgecaps.data.dataset import Dataset
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.framing import INK_LEVEL, Framing
from edgecaps_runtime.imaging.images import DamagedImage, shrink, size_of
from edgecaps_runtime.types import Array, Shape, Size

MAX_SAMPLED_IMAGES = 400
_THUMBNAIL = Shape(3, 32, 32)


@dataclass(frozen=True)
class DatasetStats:
    size: Size  # the median
    channels: int
    framing: Framing
    either_polarity: bool  # A class appears both light on dark and dark on light, as house numbers do.
    box_sides: tuple[float, float] | None = None  # the 5th and 90th percentile of the longer side of crops from video
    # A group may be a whole video, day or device, all of which training loses if the group is held out.
    has_large_groups: bool = False
    is_taught: bool = False


def dataset_stats(dataset: Dataset) -> DatasetStats:
    sizes = []
    thumbnails = []
    labels = []
    for index in np.random.default_rng(0).permutation(len(dataset.samples))[:MAX_SAMPLED_IMAGES]:
        with suppress(DamagedImage):
            pixels = dataset.samples[index].read()
            pixels = pixels[0] if pixels.ndim == 4 else pixels
            sizes.append(size_of(pixels))
            thumbnails.append(shrink(pixels, _THUMBNAIL))
            labels.append(dataset.samples[index].label)
    if not sizes:
        raise UserError(f"No image of {dataset.name} can be read. Check that {dataset.samples[0].name} opens.")
    images = np.array(thumbnails, np.float32)
    is_colour = np.ptp(images, axis=3).max() > 3
    grey = images.mean(axis=3)
    is_from_video = dataset.is_footage or dataset.is_taught
    is_grouped_npz = dataset.name.lower().endswith(".npz") and dataset.samples[0].group is not None
    return DatasetStats(
        size=Size(*map(int, np.median(sizes, axis=0))),
        channels=3 if is_colour else 1,
        framing=dataset.framing or _framing(grey, np.array(sizes)),
        either_polarity=_either_polarity(grey, np.array(labels)),
        box_sides=tuple(np.percentile(np.max(sizes, axis=1), [5, 90])) if is_from_video else None,
        has_large_groups=dataset.is_footage or is_grouped_npz,
        is_taught=dataset.is_taught,
    )


def _framing(grey: Array, sizes: Array) -> Framing:
    aspects = sizes[:, 0] / sizes[:, 1]
    low, median, high = np.percentile(aspects, [10, 50, 90])
    aspect = round(float(np.clip(median, 0.01, 100)), 3) if high / low < 1.15 else None
    border = np.concatenate([grey[:, 0], grey[:, -1], grey[:, :, 0], grey[:, :, -1]], axis=1)
    ground = np.median(border, axis=1)
    contrast = np.abs(grey - ground[:, None, None])
    peak = contrast.max(axis=(1, 2))
    is_plain = (np.percentile(np.abs(border - ground[:, None]), 90, axis=1) < 0.06 * peak) & (peak > 40)
    if is_plain.mean() < 0.9:
        return Framing(aspect)
    # The images show marks, such as digits, on a plain background. A detector's box covers only the mark, so the
    # framing records how much background to add around it.
    ink = contrast[is_plain] > INK_LEVEL * peak[is_plain, None, None]
    ink_sides = np.maximum(_span(ink.any(axis=1)), _span(ink.any(axis=2)))
    margin = round(min(grey.shape[1] / float(np.median(ink_sides)), 10), 3)
    on_dark = np.mean(grey.mean(axis=(1, 2)) > ground)
    return Framing(aspect, margin, "dark" if on_dark > 0.5 else "light")


def _span(rows: Array) -> Array:
    """Returns the length from the first true value of each row to its last."""
    return np.asarray(rows.shape[1] - rows.argmax(axis=1) - rows[:, ::-1].argmax(axis=1))


def _either_polarity(grey: Array, labels: Array) -> bool:
    """Tests whether the nearest neighbour of an image's negative has its class nearly as often as its own does."""
    middle = grey[:, 4:-4, 8:-8].reshape(len(grey), -1)
    middle = middle - middle.mean(axis=1, keepdims=True)
    middle /= np.linalg.norm(middle, axis=1, keepdims=True) + 1e-6
    likeness = middle @ middle.T
    np.fill_diagonal(likeness, 0)
    chance = np.mean(labels[:, None] == labels)
    positive = np.mean(labels[likeness.argmax(axis=1)] == labels) - chance
    negative = np.mean(labels[likeness.argmin(axis=1)] == labels) - chance
    return bool(positive > 0.1 and negative > 0.6 * positive)

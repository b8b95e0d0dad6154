"""The choice of images to hold out for validation."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from edgecaps.data.dataset import Sample
from edgecaps_runtime.types import Array

FRACTION = 0.1
MAX_IMAGES_HELD_OUT = 5000
MIN_CLASS_IMAGES = 5  # A class with fewer images needs all of them for training.
MIN_TO_VALIDATE = 10
MIN_CHECKED_TRACKS = 20


def validation_mask(samples: Sequence[Sample]) -> Array:
    """If a person has checked enough samples among pseudo-labels, only those are held out, and at most half."""
    is_checked = np.array([not sample.is_guess for sample in samples])
    checked = [sample for sample in samples if not sample.is_guess]
    tracks = {sample.group or sample.name for sample in checked}
    if is_checked.all() or len(tracks) < MIN_CHECKED_TRACKS:
        return _last_of_each_class(samples, FRACTION)
    mask = np.zeros(len(samples), bool)
    mask[is_checked] = _last_of_each_class(checked, min(FRACTION * len(samples) / len(checked), 0.5))
    classes = {sample.label for sample in samples}
    held_classes = {samples[index].label for index in np.flatnonzero(mask).tolist()}
    is_enough = mask.sum() >= MIN_TO_VALIDATE and len(held_classes) >= max(len(classes) / 2, 2)
    return mask if is_enough else _last_of_each_class(samples, FRACTION)


def _last_of_each_class(samples: Sequence[Sample], fraction: float) -> Array:
    """Returns a mask of about the last `fraction` of each class, in whole groups.

    Neighbouring files often show the same object, so a random split would leak data and inflate the accuracy.
    """
    totals = Counter(sample.label for sample in samples)
    fraction = min(fraction, MAX_IMAGES_HELD_OUT / len(samples))
    wanted = {label: max(round(fraction * total), 1) for label, total in totals.items() if total >= MIN_CLASS_IMAGES}
    groups: dict[object, list[int]] = defaultdict(list)
    for index, sample in enumerate(samples):
        groups[sample.group or index].append(index)
    mask = np.zeros(len(samples), bool)
    taken: Counter[str | None] = Counter()
    for members in reversed(groups.values()):
        counts = Counter(samples[index].label for index in members)
        needed = sum(count for label, count in counts.items() if taken[label] < wanted.get(label, 0))
        leaves_half = all(taken[label] + count <= totals[label] / 2 for label, count in counts.items())
        if 2 * needed >= len(members) and leaves_half:
            mask[members] = True
            taken += counts
    return mask

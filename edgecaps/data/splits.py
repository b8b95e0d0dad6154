"""The choice of images to hold out for validation."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from edgecaps.data.dataset import Sample
from edgecaps_runtime.types import Array

FRACTION, MAX_IMAGES_HELD_OUT = 0.1, 5000
# A class with fewer images than this needs all of them for training.
MIN_CLASS_IMAGES = 5
MIN_TO_VALIDATE, MIN_CHECKED_TRACKS = 10, 20


def validation_mask(samples: Sequence[Sample]) -> Array:
    """Returns a mask of the samples to hold out for validation.

    If some labels are pseudo-labels and a person has checked enough of the others, only checked samples are held out.
    At most half of the checked samples are held out.
    """
    is_checked = np.array([not sample.is_guess for sample in samples])
    checked = [sample for sample in samples if not sample.is_guess]
    tracks = {sample.group or sample.name for sample in checked}
    if is_checked.all() or len(tracks) < MIN_CHECKED_TRACKS:
        return _last_of_each_class(samples, FRACTION)
    mask = np.zeros(len(samples), bool)
    mask[is_checked] = _last_of_each_class(checked, min(FRACTION * len(samples) / len(checked), 0.5))
    classes = {sample.label for sample, is_held in zip(samples, mask, strict=True) if is_held}
    is_enough = mask.sum() >= MIN_TO_VALIDATE and len(classes) >= max(len({one.label for one in samples}) / 2, 2)
    return mask if is_enough else _last_of_each_class(samples, FRACTION)


def _last_of_each_class(samples: Sequence[Sample], fraction: float) -> Array:
    """Returns a mask that selects about `fraction` of each class, in whole groups.

    The last groups are taken and not random ones.
    Neighbouring files often show the same object, so a random split would leak data and inflate the accuracy.
    """
    totals = Counter(sample.label for sample in samples)
    fraction = min(fraction, MAX_IMAGES_HELD_OUT / len(samples))
    wanted = {label: max(round(fraction * total), 1) * (total >= MIN_CLASS_IMAGES) for label, total in totals.items()}
    groups: dict[object, list[int]] = defaultdict(list)
    for index, sample in enumerate(samples):
        groups[sample.group or index].append(index)
    mask = np.zeros(len(samples), bool)
    taken: Counter[str | None] = Counter()
    for members in reversed(groups.values()):
        counts = Counter(samples[index].label for index in members)
        is_needed = 2 * sum(count for label, count in counts.items() if taken[label] < wanted[label]) >= len(members)
        if is_needed and all(taken[label] + count <= totals[label] / 2 for label, count in counts.items()):
            mask[members] = True
            taken += counts
    return mask

"""Setting validation images aside."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from edgecaps.data.dataset import Sample
from edgecaps_runtime.types import Array

FRACTION, MOST = 0.1, 5000
SMALLEST_CLASS = 5  # a class with fewer images needs them all


def validation_mask(samples: Sequence[Sample]) -> Array:
    """The last tenth of each class, in whole groups.

    The last and not a random tenth: neighbouring files often show the same thing, and would flatter the model.
    """
    totals = Counter(sample.label for sample in samples)
    fraction = min(FRACTION, MOST / len(samples))
    wanted = {label: max(round(fraction * total), 1) * (total >= SMALLEST_CLASS) for label, total in totals.items()}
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

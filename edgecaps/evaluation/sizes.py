"""Accuracy against the size of the object."""

import numpy as np

from edgecaps.evaluation.scoring import Scored
from edgecaps_runtime.imaging.images import shrink
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.types import Shape

SIDES = (4, 5, 6, 7, 8, 10, 12, 16, 24, 32)
MOST_IMAGES = 2000


def accuracy_by_size(recognizer: Recognizer, scored: Scored) -> dict[int, float]:
    """Top-1 when each image is first shrunk until its longer side is so many pixels, as if seen from further off."""
    chosen = np.sort(np.random.default_rng(0).permutation(len(scored.samples))[:MOST_IMAGES])
    crops: dict[int, list[object]] = {side: [] for side in SIDES}
    for index in chosen:
        image = scored.samples[index].read()
        for side in SIDES:
            scale = min(side / max(image.shape[:2]), 1)
            height, width = (max(round(length * scale), 1) for length in image.shape[:2])
            crops[side].append(shrink(shrink(image, Shape(3, height, width)), recognizer.shape))
    guesses = {side: recognizer.scores(np.array(crops[side])).argmax(axis=1) for side in SIDES}
    return {side: float(np.mean(guesses[side] == scored.truth[chosen])) for side in SIDES}

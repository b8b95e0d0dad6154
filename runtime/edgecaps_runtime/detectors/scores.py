"""Conversion of a network's confidences to the tracker's scale of scores."""

import numpy as np

from edgecaps_runtime.types import WEAK_SCORE, Array


class Threshold:
    def __init__(self, usual: float, weak_share: float, sensitivity: float) -> None:
        """A `sensitivity` of 1 divides the odds of the `usual` threshold by four, and 0 multiplies them by four."""
        odds = usual / (1 - usual) * 16 ** (0.5 - sensitivity)
        self.strong = odds / (1 + odds)  # confirms a track
        self.weak = weak_share * self.strong  # may continue a track

    def scores(self, confidences: Array) -> Array:
        return np.asarray(np.interp(confidences, (0, self.strong, 1), (0, WEAK_SCORE, 1)))

"""Putting a network's confidences on the tracker's scale."""

import numpy as np

from edgecaps_runtime.types import WEAK_SCORE, Array


class Threshold:
    def __init__(self, usual: float, weak_share: float, sensitivity: float) -> None:
        """From `weak_share` of the threshold on, a detection may continue a track.

        A `sensitivity` of 1 takes a quarter of the `usual` threshold's odds, and one of 0 needs four times as much.
        """
        odds = usual / (1 - usual) * 16 ** (0.5 - sensitivity)
        self.strong = odds / (1 + odds)
        self.weak = weak_share * self.strong

    def scores(self, confidences: Array) -> Array:
        return np.asarray(np.interp(confidences, (0, self.strong, 1), (0, WEAK_SCORE, 1)))

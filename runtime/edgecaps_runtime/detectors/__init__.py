"""Finding the regions worth classifying."""

from collections.abc import Sequence
from typing import Protocol

from edgecaps_runtime.tracking.track import Track
from edgecaps_runtime.tracking.tracker import BoxTraits
from edgecaps_runtime.types import Array, Detections


class Detector(Protocol):
    traits: BoxTraits

    def __call__(self, image: Array, time: float, tracks: Sequence[Track]) -> Detections:
        """What is in a BGR frame. The `tracks` stand where they are predicted at `time`, in seconds."""

"""Finding the regions worth classifying."""

from collections.abc import Sequence
from typing import Protocol

from edgecaps_runtime.types import Array, Box


class Detector(Protocol):
    confirm_after: int  # sightings before a track is confirmed
    rim: float  # pixels at the edge of its boxes that are partly background, and are left out of crops

    def __call__(self, image: Array, expected: Sequence[Box]) -> list[Box]:
        """Boxes in a BGR frame. `expected` is where the current tracks should be by now."""

"""The detectors, which find the regions of a frame that are worth classifying."""

from dataclasses import dataclass, field
from typing import Protocol

from edgecaps_runtime.background.model import BackgroundModel
from edgecaps_runtime.imaging.boxes import NO_BOXES
from edgecaps_runtime.types import Array, BoxTraits, Detections


@dataclass(frozen=True)
class View:
    """What a camera gives its detector for one frame."""

    image: Array  # BGR
    predicted: Array = field(default_factory=NO_BOXES.copy)  # [N, 4], the tracks' boxes in this frame
    background_model: BackgroundModel | None = None  # only if `needs_background`. It has already observed the frame.

    @property
    def observed(self) -> BackgroundModel:
        """The camera's background model or, as for a photo, a new one from this image alone."""
        return self.background_model or BackgroundModel(self.image, 0.0)


class Detector(Protocol):
    traits: BoxTraits
    needs_background: bool

    def __call__(self, view: View) -> Detections: ...

"""The detectors, which find the regions of a frame that are worth classifying."""

from dataclasses import dataclass, field
from typing import Protocol

from edgecaps_runtime.background.model import BackgroundModel
from edgecaps_runtime.imaging.boxes import NO_BOXES
from edgecaps_runtime.types import Array, BoxTraits, Detections


@dataclass(frozen=True)
class View:
    """The input that a camera gives its detector for one frame."""

    image: Array  # BGR
    # These are the tracks' predicted boxes [N, 4] in this frame.
    predicted: Array = field(default_factory=NO_BOXES.copy)
    # The scene is only given to a detector that sets `needs_scene`. The scene has already compared this frame with its
    # background.
    background_model: BackgroundModel | None = None

    @property
    def observed(self) -> BackgroundModel:
        """Returns the camera's scene.

        If the view has no scene, as for a photo, returns a new scene that is made from this image alone.
        """
        return self.background_model or BackgroundModel(self.image, 0.0)


class Detector(Protocol):
    traits: BoxTraits
    needs_background: bool

    def __call__(self, view: View) -> Detections: ...

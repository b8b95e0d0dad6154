"""The detectors, which find the regions of a frame that are worth classifying."""

from dataclasses import dataclass, field
from typing import Protocol

from edgecaps_runtime.imaging.boxes import NO_BOXES
from edgecaps_runtime.scene.model import Scene
from edgecaps_runtime.types import Array, BoxTraits, Detections


@dataclass(frozen=True)
class View:
    """The input that a camera gives its detector for one frame."""

    image: Array  # BGR
    # These are the tracks' predicted boxes [N, 4] in this frame.
    predicted: Array = field(default_factory=NO_BOXES.copy)
    # The scene is only given to a detector that sets `needs_scene`. The scene has already observed this frame.
    scene: Scene | None = None

    @property
    def observed(self) -> Scene:
        """Returns the camera's scene. For a photo, it returns a new scene that has seen only that photo."""
        return self.scene or Scene(self.image, 0.0)


class Detector(Protocol):
    traits: BoxTraits
    needs_scene: bool

    def __call__(self, view: View) -> Detections: ...

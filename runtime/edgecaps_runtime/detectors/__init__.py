"""Finding the regions worth classifying."""

from dataclasses import dataclass, field
from typing import Protocol

from edgecaps_runtime.imaging.boxes import NO_BOXES
from edgecaps_runtime.scene.model import Scene
from edgecaps_runtime.types import Array, BoxTraits, Detections


@dataclass(frozen=True)
class View:
    """What a camera hands to its detector."""

    image: Array  # BGR
    predicted: Array = field(default_factory=NO_BOXES.copy)  # [N, 4]: where the tracks should be in this frame
    scene: Scene | None = None  # Only a detector that `needs_scene` gets one, which has observed this frame.

    @property
    def observed(self) -> Scene:
        """The camera's scene or, for a photo, one that has seen nothing else."""
        return self.scene or Scene(self.image, 0.0)


class Detector(Protocol):
    traits: BoxTraits
    needs_scene: bool

    def __call__(self, view: View) -> Detections: ...

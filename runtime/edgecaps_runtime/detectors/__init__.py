"""The detectors, which find the regions of a frame that are worth classifying.

The modules of this folder use these terms:

- A detection is a box with a score from 0 to 1.
- A track is one object, which the tracker follows from frame to frame by its detections.
- A weak detection scores under WEAK_SCORE, and may only continue a track. Any other detection is strong.
- A confidence is a network's own output, which `Threshold` converts to a score.
- The scene is one camera's background model, with the camera's recent frames and its motion.
- A mark, or glyph, is a shape on a plain background, such as a digit.
- A piece is the bounding rectangle of one connected component of a glyph.
- A tile is one of the overlapping rectangles that a large frame is split into.
- A tile's inner edges are those of its edges that are not also edges of the frame.
"""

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
    # The scene is only given to a detector that sets `needs_scene`. The scene has already compared this frame with its
    # background.
    scene: Scene | None = None

    @property
    def observed(self) -> Scene:
        """Returns the camera's scene.

        If the view has no scene, as for a photo, returns a new scene that is made from this image alone.
        """
        return self.scene or Scene(self.image, 0.0)


class Detector(Protocol):
    traits: BoxTraits
    needs_scene: bool

    def __call__(self, view: View) -> Detections: ...

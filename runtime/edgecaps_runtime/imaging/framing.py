"""How much of a box's surroundings a crop shows. Training measures this, and cropping applies it."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from edgecaps_runtime.types import Box

INK_LEVEL = 0.3  # A pixel belongs to a mark if its contrast is above this share of the mark's strongest contrast.


@dataclass(frozen=True)
class Framing:
    """How a detector's box becomes a crop that looks like the training images."""

    aspect: float | None = None  # the box grows to this width / height; None keeps its own shape
    margin: float = 1.0  # and then by this factor
    background: Literal["dark", "light"] | None = None  # set when the training images show marks on a plain ground

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Framing":
        aspect, margin, background = value["aspect"], float(value["margin"]), value["background"]
        if not (0.1 <= margin <= 10 and (aspect is None or 0.01 <= aspect <= 100)):
            raise ValueError("its framing is out of range")
        return cls(aspect, margin, background)

    def for_pixels(self, pixel_aspect: float) -> "Framing":
        """The same framing in a picture whose pixels are so many times as wide as they are high."""
        return replace(self, aspect=self.aspect / pixel_aspect) if self.aspect and pixel_aspect != 1 else self


def reframe(box: Box, framing: Framing) -> Box:
    x1, y1, x2, y2 = box
    width, height = x2 - x1, y2 - y1
    if framing.aspect:
        width, height = max(width, height * framing.aspect), max(height, width / framing.aspect)
    grow_x, grow_y = (width * framing.margin - (x2 - x1)) / 2, (height * framing.margin - (y2 - y1)) / 2
    return x1 - grow_x, y1 - grow_y, x2 + grow_x, y2 + grow_y

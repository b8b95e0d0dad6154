"""The framing: how much of a box's surroundings a crop shows. Training measures it, and cropping repeats it."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from edgecaps_runtime.types import Box

INK_LEVEL = 0.3  # A pixel belongs to a mark if its contrast is above this share of the mark's strongest contrast.


@dataclass(frozen=True)
class Framing:
    aspect: float | None = None  # The box grows to this ratio of width to height. With None, it keeps its own.
    margin: float = 1.0  # multiplies the width and the height, after `aspect`
    background: Literal["dark", "light"] | None = None  # set if the training images show marks on a plain background

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Framing":
        framing = cls(value["aspect"], float(value["margin"]), value["background"])
        if not (0.1 <= framing.margin <= 10 and (framing.aspect is None or 0.01 <= framing.aspect <= 100)):
            raise ValueError("its framing is out of range")
        return framing

    def for_pixels(self, pixel_aspect: float) -> "Framing":
        """Returns the same framing for a picture whose pixels are `pixel_aspect` times as wide as they are high."""
        return replace(self, aspect=self.aspect / pixel_aspect) if self.aspect and pixel_aspect != 1 else self


def reframe(box: Box, framing: Framing) -> Box:
    x1, y1, x2, y2 = box
    width, height = x2 - x1, y2 - y1
    if framing.aspect:
        width, height = max(width, height * framing.aspect), max(height, width / framing.aspect)
    grow_x = (width * framing.margin - (x2 - x1)) / 2
    grow_y = (height * framing.margin - (y2 - y1)) / 2
    return x1 - grow_x, y1 - grow_y, x2 + grow_x, y2 + grow_y

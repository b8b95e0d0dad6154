"""Names for the arrays and sizes that pass between stages."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from edgecaps_runtime.errors import UserError

Array = NDArray[Any]
Box = tuple[float, float, float, float]  # x1, y1, x2, y2, with x2 and y2 just outside


class Size(NamedTuple):
    width: int
    height: int

    @classmethod
    def parse(cls, text: str | int) -> "Size":
        """Read `8` or `WIDTHxHEIGHT`."""
        sides = str(text).lower().split("x")
        if len(sides) > 2 or not all(side.strip().isdecimal() and 4 <= int(side) <= 512 for side in sides):
            raise UserError(f"{text!r} is not a size. Write 8 or 9x10 (width x height), each side from 4 to 512.")
        return cls(int(sides[0]), int(sides[-1]))

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


class Shape(NamedTuple):
    """The shape of one crop, in the order of a model's input."""

    channels: int
    height: int
    width: int

    @property
    def size(self) -> Size:
        return Size(self.width, self.height)

"""The object size in pixels, or the range of sizes, that a model is trained for."""

import re
from typing import Annotated, NamedTuple

from pydantic import PlainSerializer, PlainValidator

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.types import Size


class SizeRange(NamedTuple):
    smallest: Size
    largest: Size  # the model's input

    @classmethod
    def parse(cls, text: object) -> "SizeRange":
        """Parses a size or a range of sizes, such as `8`, `5x8`, `8-16` or `5x8-10x16`."""
        ends = re.split("[-\u2013]", str(text))  # A word processor may have turned the hyphen into an en dash.
        if len(ends) > 2 or not all(ends):
            raise UserError(f"{text!r} is not a size or a range of sizes. Write 8, 9x10 (width x height) or 8-16.")
        smallest = Size.parse(ends[0])
        largest = Size.parse(ends[-1])
        if smallest.width > largest.width or smallest.height > largest.height:
            raise UserError(f"The range {text} runs downwards. Write the smaller size first, as in 8-16.")
        return cls(smallest, largest)

    @property
    def is_range(self) -> bool:
        return self.smallest != self.largest

    def __str__(self) -> str:
        return f"{self.smallest}-{self.largest}" if self.is_range else str(self.largest)


TypedSize = Annotated[Size, PlainValidator(Size.parse), PlainSerializer(str)]
TypedSizeRange = Annotated[SizeRange, PlainValidator(SizeRange.parse), PlainSerializer(str)]

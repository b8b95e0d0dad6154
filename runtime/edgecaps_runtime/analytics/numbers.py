"""From the text of a display to a number, if it is a plausible one."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

SETTLE_SECONDS = 0.25
_NUMBER = re.compile(r"(-?)([0-9]{0,30})(?:([.,])([0-9]{1,30}))?")


class ImplausibleError(Exception):
    """Names the zone's key that rules a reading out."""


class Number(NamedTuple):
    value: float
    step: float  # The value of one in its last digit.
    span: float  # The value at which so many digits roll over.


@dataclass(frozen=True)
class ReadingRules:
    digits: int | None = None
    decimals: int | None = None
    unit: str | None = None
    device_class: str | None = None
    range: tuple[float, float] = (-math.inf, math.inf)
    only_rises: bool = False
    max_rate: float = math.inf  # units a second
    settle: float = SETTLE_SECONDS
    punctuation: bool = False  # signs and points are looked for between the boxes

    def number(self, text: str) -> Number | None:
        """None for text that is no number."""
        if self.digits and sum(letter.isalnum() for letter in text) != self.digits:
            raise ImplausibleError(f"digits = {self.digits}")
        if not (match := _NUMBER.fullmatch(text)) or not text.strip("-"):
            return None
        sign, whole, point, fraction = match.groups("")
        if point and self.decimals not in (None, len(fraction)):
            raise ImplausibleError(f"decimals = {self.decimals}")
        if point == "," and len(fraction) == 3 and self.decimals is None:  # it may mark the thousands
            return None
        decimals = self.decimals or len(fraction)
        value = int(sign + whole + fraction) / 10**decimals if decimals else int(sign + whole)
        if not self.range[0] <= value <= self.range[1]:
            raise ImplausibleError(f"range = [{self.range[0]:g}, {self.range[1]:g}]")
        return Number(value, 10.0**-decimals, 10.0 ** (len(whole + fraction) - decimals))

"""Parsing of a display's text into a number, and the rules that the number must satisfy."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

SETTLE_SECONDS = 0.25
_NUMBER = re.compile(r"(-?)([0-9]{0,30})(?:([.,])([0-9]{1,30}))?")


class ImplausibleError(Exception):
    """A reading breaks a rule. The message names the zone's config key for that rule."""


class Number(NamedTuple):
    value: float
    step: float  # one unit of the last digit, such as 0.01 with two decimals
    span: float  # where a meter with as many digits rolls over to 0


@dataclass(frozen=True)
class ReadingRules:
    digits: int | None = None
    decimals: int | None = None
    unit: str | None = None
    device_class: str | None = None
    range: tuple[float, float] = (-math.inf, math.inf)
    only_rises: bool = False
    max_rate: float = math.inf  # units per second
    settle: float = SETTLE_SECONDS
    punctuation: bool = False  # Minus signs and decimal points are looked for between the digits' boxes.

    def number(self, text: str) -> Number | None:
        """Parses `text`, or returns None if it is not a number. Raises ImplausibleError if it breaks a rule."""
        if self.digits and sum(letter.isalnum() for letter in text) != self.digits:
            raise ImplausibleError(f"digits = {self.digits}")
        match = _NUMBER.fullmatch(text)
        if not match or not text.strip("-"):
            return None
        sign, whole, point, fraction = match.groups("")
        if point and self.decimals not in (None, len(fraction)):
            raise ImplausibleError(f"decimals = {self.decimals}")
        if point == "," and len(fraction) == 3 and self.decimals is None:  # The comma may be a thousands separator.
            return None
        decimals = self.decimals or len(fraction)
        value = int(sign + whole + fraction) / 10**decimals if decimals else int(sign + whole)
        if not self.range[0] <= value <= self.range[1]:
            raise ImplausibleError(f"range = [{self.range[0]:g}, {self.range[1]:g}]")
        return Number(value, 10.0**-decimals, 10.0 ** (len(whole + fraction) - decimals))

"""From the text of a display to a number, if it is a plausible one."""

import math
import re
from dataclasses import dataclass

SETTLE_SECONDS = 0.25
_NUMBER = re.compile(r"(-?)([0-9]{0,30})(?:([.,])([0-9]{1,30}))?")


class ImplausibleError(Exception):
    """Names the zone's key that rules a reading out."""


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

    def value(self, text: str, last: float | None, seconds: float) -> float | None:
        """None for text that is no number. `last` is the value that was on display so many `seconds` ago."""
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
        if last is not None and self.only_rises and value < last:
            raise ImplausibleError(f"only_rises, after {last}")
        if last is not None and abs(value - last) - 1.5 * 10**-decimals > self.max_rate * max(seconds, 1e-3):
            raise ImplausibleError(f"max_rate = {self.max_rate:g}, after {last}")
        return float(value) if decimals else value

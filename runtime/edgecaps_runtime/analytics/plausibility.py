"""Holding a meter's new value to its earlier ones, without letting one misreading block all that follow."""

from collections import deque
from dataclasses import dataclass

from edgecaps_runtime.analytics.numbers import ImplausibleError, Number, ReadingRules

MIN_SECONDS, MAX_SECONDS = 2.0, 600.0  # A value that contradicts earlier ones is believed after a time between these.
ROLLOVER = 0.02  # A meter that passes its highest value moves by at most this share of it, or by `STEPS`.
STEPS = 3


@dataclass
class _Shown:
    number: Number
    first: float
    last: float


class MeterHistory:
    """Of two values that cannot both be true, the one that was on display for longer is believed."""

    def __init__(self, rules: ReadingRules) -> None:
        self._rules, self._shown = rules, deque[_Shown](maxlen=2400)
        self._rival: _Shown | None = None  # The latest of the values that were refused and agree with one another.

    def recall(self, number: Number, first: float, last: float) -> None:
        """Adds a value that was believed before, and drops those that it overruled then."""
        while self._shown and self._conflict(self._shown[-1], number, first):
            self._shown.pop()
        self._shown.append(_Shown(number, first, last))

    def accept(self, number: Number, time: float) -> None:
        """Raises ImplausibleError for a value that is not believed."""
        if self._shown and (rule := self._conflict(self._shown[-1], number, time)):
            if not self._rival or self._conflict(self._rival, number, time):
                self._rival = _Shown(number, time, time)
            self._rival.number, self._rival.last = number, time
            if time - self._rival.first <= max(self._seconds_against(number, time), MIN_SECONDS):
                raise ImplausibleError(f"{rule}, after {self._shown[-1].number.value}")
            while self._shown and self._conflict(self._shown[-1], number, time):
                self._shown.pop()
        self._rival = None
        if self._shown and self._shown[-1].number == number:
            self._shown[-1].last = time
        else:
            self._shown.append(_Shown(number, time, time))

    def _seconds_against(self, number: Number, time: float) -> float:
        """How long the latest values that contradict this one were on display."""
        first = last = self._shown[-1].last
        for shown in reversed(self._shown):
            if not self._conflict(shown, number, time) or last - first >= MAX_SECONDS:
                break
            first = shown.first
        return min(last - first, MAX_SECONDS)

    def _conflict(self, before: _Shown, number: Number, time: float) -> str | None:
        """The rule by which `number` cannot follow."""
        change, span = number.value - before.number.value, max(number.span, before.number.span)
        if change < 0 and change + span <= max(ROLLOVER * span, STEPS * number.step):
            change += span
        if self._rules.only_rises and change < 0:
            return "only_rises"
        if abs(change) - 1.5 * number.step > self._rules.max_rate * max(time - before.last, 1e-3):
            return f"max_rate = {self._rules.max_rate:g}"
        return None

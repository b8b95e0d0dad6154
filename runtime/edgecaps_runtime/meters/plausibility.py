"""Checks of a meter's new value against its earlier values. One misreading does not block all later values."""

import math
from collections import deque
from dataclasses import dataclass

from edgecaps_runtime.counting.reading_rules import ImplausibleError, Number, ReadingRules

# A value that contradicts earlier values is accepted once it has been on display for longer than they were. That
# waiting time is kept between these limits.
MIN_SECONDS, MAX_SECONDS = 2.0, 600.0
# A decrease is a rollover if it amounts to a small step past the meter's highest value. The step may be up to this
# share of `Number.span`, or `MAX_ROLLOVER_STEPS` units of the last digit, whichever is more.
MAX_ROLLOVER_SHARE = 0.02
MAX_ROLLOVER_STEPS = 3
# Home Assistant takes a fall of over a tenth for a new meter. A leap is a rise by more than both of these.
MAX_LEAP, MAX_LEAP_STEPS = 0.1, 20


@dataclass
class _Shown:
    number: Number
    first: float
    last: float


class MeterFilter:
    """Of two values that contradict each other, the one that was on display for longer wins."""

    def __init__(self, rules: ReadingRules) -> None:
        self._rules = rules
        self._shown = deque[_Shown](maxlen=2400)  # the accepted values
        self._rival: _Shown | None = None  # the latest of a series of rejected values that agree with one another

    def restore(self, number: Number, first: float, last: float) -> None:
        """Adds a value that was accepted before a restart."""
        self._drop_conflicts(number, first)
        self._shown.append(_Shown(number, first, last))

    def accept(self, number: Number, time: float) -> None:
        """Records a new value, or raises ImplausibleError if the earlier values rule it out."""
        rule = self._objection(self._shown[-1], number, time) if self._shown else None
        if rule:
            if not self._rival or self._conflict(self._rival, number, time):
                self._rival = _Shown(number, time, time)
            self._rival.number = number
            self._rival.last = time
            if time - self._rival.first <= max(self._seconds_against(number, time), MIN_SECONDS):
                raise ImplausibleError(f"{rule}, after {self._shown[-1].number.value}")
            self._drop_conflicts(number, time)
        self._rival = None
        if self._shown and self._shown[-1].number == number:
            self._shown[-1].last = time
        else:
            self._shown.append(_Shown(number, time, time))

    def _drop_conflicts(self, number: Number, time: float) -> None:
        while self._shown and self._conflict(self._shown[-1], number, time):
            self._shown.pop()

    def _seconds_against(self, number: Number, time: float) -> float:
        """Returns how long the latest values that contradict `number` were on display, up to `MAX_SECONDS`."""
        first = last = self._shown[-1].last
        for shown in reversed(self._shown):
            if not self._objection(shown, number, time) or last - first >= MAX_SECONDS:
                break
            first = shown.first
        return min(last - first, MAX_SECONDS)

    def _objection(self, before: _Shown, number: Number, time: float) -> str | None:
        """Returns the rule of a conflict with `before`, or of a leap from the latest value."""
        if rule := self._conflict(before, number, time):
            return rule
        # Without a `max_rate`, a misreading that is too high would pass, and the true value then look like a reset.
        latest = self._shown[-1].number.value
        is_leap = number.value - latest > max(MAX_LEAP * abs(latest), MAX_LEAP_STEPS * number.step)
        if is_leap and self._rules.only_rises and math.isinf(self._rules.max_rate):
            return "only_rises, by a leap"
        return None

    def _conflict(self, before: _Shown, number: Number, time: float) -> str | None:
        """Returns the rule that forbids `number` to follow `before`, if any does."""
        change = number.value - before.number.value
        span = max(number.span, before.number.span)
        if change < 0 and change + span <= max(MAX_ROLLOVER_SHARE * span, MAX_ROLLOVER_STEPS * number.step):
            change += span
        if self._rules.only_rises and change < 0:
            return "only_rises"
        if abs(change) - 1.5 * number.step > self._rules.max_rate * max(time - before.last, 1e-3):
            return f"max_rate = {self._rules.max_rate:g}"
        return None

"""Helpers that print Markdown tables in the form that the docs use."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from edgecaps_runtime.system.board import board_name
from edgecaps_runtime.system.machine import usable_cores


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [headings, ["---"] * len(headings), *rows]
    print(f"\n{title} ({board_name()}, {usable_cores()} cores)\n")
    print("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), flush=True)


def cells(figures: dict[str, Any], *names: str) -> list[str]:
    return [f"{figures[name]:.2f}" if name in figures else "" for name in names]


def points(fraction: float) -> str:
    return f"{100 * fraction:.2f}"


class Ratio(NamedTuple):
    name: str
    baseline: str
    baseline_seconds: float
    seconds: float

    def cells(self) -> list[str]:
        gain = self.baseline_seconds / self.seconds
        ratio = f"{gain:.3g}x as fast" if gain > 1 else f"{1 / gain:.3g}x the time"
        return [self.name, _milliseconds(self.seconds), self.baseline, _milliseconds(self.baseline_seconds), ratio]


def _milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:.3g}" if seconds < 1 else f"{1000 * seconds:,.0f}"

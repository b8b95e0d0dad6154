"""Markdown, as the docs hold it."""

from collections.abc import Iterable, Sequence

from edgecaps_runtime.board import board_name
from edgecaps_runtime.machine import usable_cores


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [headings, ["---"] * len(headings), *rows]
    print(f"\n{title} ({board_name()}, {usable_cores()} cores)\n")
    print("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), flush=True)


def points(fraction: float) -> str:
    return f"{100 * fraction:.2f}"

"""The printing of results to standard output."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.table import Table

from edgecaps_runtime.errors import PartialResult

Result = TypeVar("Result")


def print_result(job: Callable[[], Result], show: Callable[[Result], None]) -> None:
    """Runs `job` and shows its result. A partial result is also shown, and then its error is raised again."""
    try:
        show(job())
    except PartialResult as partial:
        if partial.result is not None:
            show(partial.result)
        raise


def print_json(value: object) -> None:
    print(json.dumps(value))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, heading in enumerate(headings):
        table.add_column(heading, justify="left" if column < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 500  # A table that goes to a file or a pipe should not be wrapped.
    console.print(table)


def percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{fraction:.2%}"

"""The printing of results to standard output."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from rich import box
from rich.console import Console
from rich.table import Table

from edgecaps_runtime.errors import PartialResult

Result = TypeVar("Result")
MAX_CLASSES_SHOWN = 20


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


def print_classes(classes: list[dict[str, Any]]) -> None:
    if len(classes) > MAX_CLASSES_SHOWN:
        print(f"The weakest {MAX_CLASSES_SHOWN} of {len(classes)} classes; --json has them all.")
        classes = sorted(classes, key=lambda row: row["top1"])[:MAX_CLASSES_SHOWN]
    has_groups = any(row["groups"] < row["count"] for row in classes)
    counts = {"images": "count", "groups": "groups"} if has_groups else {"images": "count"}  # headings and their keys
    rows = [
        [row["label"], *(row[key] for key in counts.values()), percent(row["top1"]), between(row["top1_interval"])]
        for row in classes
    ]
    print_table(["class", *counts, "top-1", "95% interval"], rows)
    print()


def between(ends: tuple[float, float]) -> str:
    return f"{ends[0]:.1%} to {ends[1]:.1%}"


def images(count: int, groups: int) -> str:
    if groups >= count:
        return f"{count} images"
    return f"{count} images in {groups} {'group' if groups == 1 else 'groups'}"

"""Progress bars and spinners. They go to standard error, so that standard output holds only results."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn

log = logging.getLogger(__name__)
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

LOG_SECONDS = 20.0  # between two lines of progress in a log that is not a terminal


@contextmanager
def progress_bar(title: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances the bar."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    is_shared = sys.stdout.isatty()  # Results are then printed above the bar. In a pipe, they must stay there.
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=is_shared
    ) as bar:
        bar.add_task(title, total=total, completed=done)
        (task,) = bar.tasks
        is_due = _log_timer()

        def advance(steps: int) -> None:
            bar.advance(task.id, steps)
            if is_due():
                left = f", about {timedelta(seconds=task.time_remaining)} left" if task.time_remaining else ""
                log.info("%s: %.0f%%%s", title, task.percentage, left)

        yield advance


@contextmanager
def spinner(title: str) -> Iterator[Callable[[str], None]]:
    """Yields a function that sets the text shown after the spinner's title."""
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title)
        is_due = _log_timer()

        def show(detail: str) -> None:
            bar.update(task, description=f"{title}: {detail}")
            if is_due():
                log.info("%s: %s", title, detail)

        yield show


def _log_timer() -> Callable[[], bool]:
    logged_at = time.monotonic()

    def is_due() -> bool:
        nonlocal logged_at
        if console.is_terminal or time.monotonic() - logged_at < LOG_SECONDS:
            return False
        logged_at = time.monotonic()
        return True

    return is_due

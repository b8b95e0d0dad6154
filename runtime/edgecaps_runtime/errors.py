"""The errors that users see."""

from typing import Any


class UserError(Exception):
    """An error that the user can fix. The message names the cause and the fix."""


class PartialResult(UserError):
    """An error that is raised when part of the input was lost, and the rest of the input was processed.

    `result` holds the outcome of processing the rest, if there is an outcome.
    """

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


def some(names: list[str], most: int = 5) -> str:
    """Joins names for a message, and shortens a long list with "and N more"."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest

"""The errors that users see."""

from typing import Any


class UserError(Exception):
    """An error that the user can fix. The message names the cause and the fix."""


class PartialResult(UserError):
    """Part of the input was lost, and the rest was processed. `result` is the outcome of the rest, if it has one."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


def some(names: list[str], most: int = 5) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest

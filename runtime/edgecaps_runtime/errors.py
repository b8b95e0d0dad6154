"""The errors that users see."""

from typing import Any


class UserError(Exception):
    """Something that the user can mend. The message names the cause and the fix."""


class PartialResult(UserError):
    """A part of the input was lost, and all the rest was used. `result` is what came of that, where there is one."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


def some(names: list[str], most: int = 5) -> str:
    """A list for a message, cut short if it is long."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest

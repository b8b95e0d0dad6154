"""The one error that users see."""


class UserError(Exception):
    """Something that the user can mend. The message names the cause and the fix."""


def some(names: list[str], most: int = 5) -> str:
    """A list for a message, cut short if it is long."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest

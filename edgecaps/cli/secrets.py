"""The redaction of passwords from error messages that quote the command line."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from typer.core import TyperGroup

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.addresses import redact


class RedactingGroup(TyperGroup):
    """Typer quotes a misplaced argument in its errors, and that argument may be an address with a password."""

    def make_context(self, info_name: str | None, args: list[str], *more: Any, **extra: Any) -> Any:
        self._words = list(args)
        with self._hiding_secrets():
            return super().make_context(info_name, args, *more, **extra)

    def invoke(self, ctx: Any) -> Any:
        with self._hiding_secrets():
            return super().invoke(ctx)

    @contextmanager
    def _hiding_secrets(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            raise UserError(self._redacted(str(error))) from None
        except Exception as error:
            message = getattr(error, "message", None)
            if isinstance(message, str):
                vars(error)["message"] = self._redacted(message)
            raise

    def _redacted(self, message: str) -> str:
        values = (word.partition("=")[2] if word.startswith("--") else word for word in self._words)
        for value in sorted(values, key=len, reverse=True):
            shown = redact(value)
            message = message.replace(repr(value), repr(shown)).replace(value, shown)
        return message

"""Locks that keep two runs from writing one camera, or one video, into a history at the same time."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import sha256


@contextmanager
def claim(history: Path, key: str, refusal: str) -> Iterator[None]:
    """The system releases the lock of a run that is killed."""
    real = history.resolve()
    path = real.with_name(f".{real.name}.{sha256(key.encode(errors='backslashreplace'))[:12]}.lock")
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(refusal) from None
        try:
            yield
        finally:
            path.unlink(missing_ok=True)

"""Calls to a function in a child process, where native code can safely abort, hang or print."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import TypeVar

from edgecaps_runtime.errors import UserError

Value = TypeVar("Value")

_CHILD = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as child; child.serve()"


class Crashed(UserError):
    """The message, such as "exited with 3", is half a sentence. The caller puts the name of what failed before it."""

    def __init__(self, message: str, *, by_signal: bool = False) -> None:
        super().__init__(message)
        self.by_signal = by_signal


def call_in_child(function: Callable[[], Value], seconds: float | None = None) -> Value:
    """The function and its result are pickled through pipes. A UserError in the child is raised again here."""
    command = [sys.executable, "-c", _CHILD, *sys.path]
    try:
        child = subprocess.run(command, input=pickle.dumps(function), capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise Crashed(f"did not end within {seconds:g} seconds") from None
    if child.returncode or not child.stdout:
        last_line = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        detail = f" ({last_line[-200:]})" if last_line else ""
        raise Crashed(describe_exit(child.returncode) + detail, by_signal=child.returncode < 0)
    outcome: Value = pickle.loads(child.stdout)
    if isinstance(outcome, UserError):
        raise outcome
    return outcome


def describe_exit(status: int) -> str:
    return f"was killed by signal {-status}, {signal.strsignal(-status)}" if status < 0 else f"exited with {status}"


def serve() -> None:
    with os.fdopen(os.dup(1), "wb") as result:
        os.dup2(2, 1)  # Whatever libraries print goes to stderr, so that it cannot be mistaken for the result.
        try:
            outcome = pickle.load(sys.stdin.buffer)()
        except UserError as error:
            outcome = UserError(str(error))
        pickle.dump(outcome, result)

"""Logs and errors, as the command line shows them."""

import io
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from edgecaps.progress import console
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.machine import install_hint, is_leader


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            console.print(f"Warning: {record.getMessage()}", style="yellow")
        else:
            console.print(record.getMessage())


def _show_logs() -> None:
    logging.getLogger("waitress").setLevel(logging.ERROR)  # Waitress would log a warning for every queued request.
    for package in "edgecaps", "edgecaps_export", "edgecaps_calibration", "edgecaps_runtime":
        logger = logging.getLogger(package)
        logger.handlers = [_ConsoleHandler()]
        logger.propagate = False
        logger.setLevel(logging.INFO if is_leader() else logging.ERROR)


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Shows the logs, and turns a user's mistake into a message and an exit status of 1."""
    _show_logs()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The terminal's encoding may lack some characters of a name.
    try:
        yield
        return
    except UserError as error:
        message = str(error)
    except ImportError as error:
        message = f"{error.name or 'A module'} cannot be imported ({error}). {install_hint(error.name or '')}"
    except OSError as error:
        message = f"{error.filename or 'A file'}: {error.strerror or error}. Check the path, its rights and the disk."
    except MemoryError:
        message = "Memory ran out. Try a smaller batch or size."
    console.print(f"Error: {message}", style="red")
    sys.exit(1)

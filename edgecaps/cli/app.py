"""The commands, and the one place where an error becomes a message."""

import io
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Annotated, Any

import typer

from edgecaps.cli import (
    calibrate,
    collect,
    demo,
    doctor,
    enroll,
    evaluate,
    export,
    forget,
    predict,
    profile,
    report,
    review,
    run,
    teach,
    train,
)
from edgecaps.cli.flags import with_flags
from edgecaps.cli.process import collect_garbage_less
from edgecaps.cli.secrets import RedactingGroup
from edgecaps.progress import console
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.machine import install_hint, is_leader

app = typer.Typer(
    cls=RedactingGroup,
    context_settings={"max_content_width": 120},
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS: dict[str, Callable[[Any], None]] = {
    "demo": demo.demo,
    "teach": teach.teach,
    "train": train.train,
    "train-detector": train.train_detector,
    "export": export.export,
    "run": run.run,
    "report": report.report,
    "forget": forget.forget,
    "eval": evaluate.evaluate,
    "predict": predict.predict,
    "profile": profile.profile,
    "collect": collect.collect,
    "review": review.review,
    "calibrate": calibrate.calibrate,
    "enroll": enroll.enroll,
    "doctor": doctor.doctor,
}
for name, command in COMMANDS.items():
    app.command(name)(with_flags(command))


def _show_version(asked: bool) -> None:
    if asked:
        print(version("edgecaps"))
        raise typer.Exit


@app.callback()
def edgecaps(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    """Find, track and classify objects of 8 to 16 pixels in live video. To try it, run: edgecaps demo"""


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix, style = ("Warning: ", "yellow") if record.levelno >= logging.WARNING else ("", None)
        console.print(prefix + record.getMessage(), style=style)


def _show_logs() -> None:
    logging.getLogger("waitress").setLevel(logging.ERROR)  # Waitress would log a warning for every queued request.
    for package in "edgecaps", "edgecaps_export", "edgecaps_calibration", "edgecaps_runtime":
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [_Messages()], False
        logger.setLevel(logging.INFO if is_leader() else logging.ERROR)


def main(arguments: list[str] | None = None) -> None:
    collect_garbage_less()
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    with reporting_errors():
        app(arguments, prog_name="edgecaps")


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

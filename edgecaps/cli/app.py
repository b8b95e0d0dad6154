"""The table of commands. Only the command that is asked for is imported, which keeps the start short."""

import inspect
import os
import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import typer

from edgecaps.cli.flags import SectionedCommand, with_flags
from edgecaps.cli.secrets import RedactingGroup
from edgecaps.commands.process import collect_garbage_less
from edgecaps.messages import reporting_errors

# Each command has its module in commands/, and its summary.
COMMANDS = {
    "demo": ("demo", "Train on built-in footage and count vehicles, offline."),
    "teach": ("teach", "Train from unlabelled video and a list of classes."),
    "train": ("train", "Train a recognizer on labelled images or video."),
    "train-detector": ("train_detector", "Train a detector of tiny objects."),
    "export": ("export", "Convert a model for deployment."),
    "run": ("run", "Find, track and classify objects in video."),
    "report": ("report", "Report the counts in a history file."),
    "forget": ("forget", "List the runs in a history file, or remove a wrong one."),
    "eval": ("evaluate", "Measure accuracy on labelled images or video."),
    "predict": ("predict", "Print the most likely class of each image."),
    "profile": ("profile", "Measure the latency of models and of the pipeline."),
    "collect": ("collect", "Save crops of detected objects, to train on."),
    "review": ("review", "Label crops or check counts in a browser."),
    "calibrate": ("calibrate", "Save a set of crops for INT8 calibration."),
    "enroll": ("enroll", "Add or remove a model's classes without training."),
    "doctor": ("doctor", "Check that this machine can run edgecaps."),
}


def main(arguments: list[str] | None = None) -> None:
    collect_garbage_less()
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    arguments = sys.argv[1:] if arguments is None else arguments
    asked = next((word for word in arguments if not word.startswith("-")), None)
    with reporting_errors():
        _app(asked)(arguments, prog_name="edgecaps")


def _app(asked: str | None) -> typer.Typer:
    app = typer.Typer(
        cls=RedactingGroup,
        context_settings={"max_content_width": 120},
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_edgecaps)
    for name, (module, summary) in COMMANDS.items():
        if name == asked:
            command = import_module(f"edgecaps.commands.{module}").command
            details = inspect.getdoc(command) or ""
            app.command(name, cls=SectionedCommand, help=f"{summary}\n\n{details}")(with_flags(command))
        else:
            app.command(name, help=summary)(lambda: None)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(version("edgecaps"))
        raise typer.Exit


def _edgecaps(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    """Find, track and classify objects of 8 to 16 pixels in live video. To try it, run: edgecaps demo"""

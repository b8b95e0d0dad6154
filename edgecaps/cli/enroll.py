from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edgecaps.cli import options
from edgecaps.cli.output import print_json


def enroll(
    model: Annotated[Path, Argument(metavar="MODEL", help="An arcface run folder or .onnx, in any precision.")],
    out: Annotated[Path, Option(metavar="FILE.onnx")],
    data: Annotated[str | None, Argument(metavar="DATA", help="A few labelled images of each newcomer.")] = None,
    remove: Annotated[list[str] | None, Option(metavar="NAME", help="Take this class out.")] = None,
    name: Annotated[str | None, Option(help="Enroll all of DATA as this one class.")] = None,
    as_json: options.Json = False,
) -> None:
    """Add or remove an arcface model's classes, with no training."""
    from edgecaps import enrolling

    classes = enrolling.enroll(model, data, out=out, remove=remove or (), name=name)
    if as_json:
        print_json({"model": str(out), "classes": classes})
    else:
        print(f"Wrote {out}, with {len(classes)} classes")

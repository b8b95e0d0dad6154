from pathlib import Path
from typing import Annotated

from typer import Option

from edgecaps.cli import options
from edgecaps.cli.output import print_json


def calibrate(
    model: options.Model,
    data: options.Data,
    out: Annotated[Path, Option(metavar="FILE.npz")],
    count: Annotated[int, Option(min=1, max=100_000, help="How many crops to draw.")] = 512,
    seed: Annotated[int, Option(min=0)] = 0,
    as_json: options.Json = False,
) -> None:
    """Draw a class-balanced set of crops for INT8. Labels are optional."""
    from edgecaps import calibrating

    drawn = calibrating.calibrate(model, data, out, count, seed)
    if as_json:
        print_json({"out": str(out), "count": len(drawn), "labelled": drawn.labels is not None})
    else:
        print(f"Wrote {len(drawn)} crops to {out}")

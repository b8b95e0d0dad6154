from pathlib import Path
from typing import Annotated

from typer import Option

from edgecaps.cli import options
from edgecaps.cli.output import print_json


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where the model and the videos go.")] = Path("demo"),
    epochs: Annotated[int, Option(min=1)] = 12,
    as_json: options.Json = False,
) -> None:
    """Train, export and recognize tiny digits in a video, offline."""
    from edgecaps.demo.tour import tour

    figures = tour(out, epochs)
    if as_json:
        print_json(figures)
        return
    print(f"Held-out digits at 8x8: {figures['top1']:.1%} right, {figures['latency_ms']:.2f} ms each in INT8")
    print(
        f"In the video: {figures['objects_right']} of {figures['objects']} objects ended with the right label "
        f"({figures['object_accuracy']:.1%}), at {figures['fps']:.0f} frames a second on the CPU"
    )
    print(f"Watch {figures['video']}")

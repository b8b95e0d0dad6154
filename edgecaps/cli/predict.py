from pathlib import Path
from typing import Annotated

from typer import Argument

from edgecaps.cli import options
from edgecaps.cli.output import print_json, print_table


def predict(
    model: options.Model,
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Image files, or folders of them.")],
    backend: options.Backend = "auto",
    as_json: options.Json = False,
) -> None:
    """Name the likeliest class of each image."""
    from edgecaps.predicting import predict_files

    rows = predict_files(model, images, backend)
    if as_json:
        print_json(rows)
    else:
        print_table(["image", "label", "score"], [[r["image"], r["label"], f"{r['score']:.3f}"] for r in rows], 2)

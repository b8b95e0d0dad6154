"""The tables of docs/performance.md. Run it on a machine that is doing nothing else."""

import itertools
import tempfile
from pathlib import Path
from typing import Annotated

import typer

import edgecaps
from benchmarks import camera, networks
from benchmarks.tables import Ratio, print_table
from edgecaps.cli.process import keep_freed_memory
from edgecaps.data.load import load_data


def main(
    data: Annotated[str, typer.Argument(help="Its test images are pasted into the videos.")] = "digits",
    run: Annotated[Path | None, typer.Option(help="A run folder for DATA. Default: one is trained.")] = None,
) -> None:
    keep_freed_memory()  # as `edgecaps train` does; the baselines get it too
    with tempfile.TemporaryDirectory() as folder:
        work, samples = Path(folder), load_data(data, "test").samples
        run = run or edgecaps.train(data, out=work / "run", vlr="8-16", epochs=10).folder
        model = run / "model.onnx"
        parts = camera.loop(model, samples, work), camera.crowds(model, samples, work), networks.models(run)
        rows = list(itertools.chain(*parts, networks.routing(), networks.single_capsule()))
    ratios = [row.cells() for row in rows if isinstance(row, Ratio)]
    print_table("Ratios", ["edgecaps", "ms", "against", "ms", "ratio"], ratios)
    print_table("The loop", ["measure", "value"], [row for row in rows if not isinstance(row, Ratio)])


if __name__ == "__main__":
    typer.run(main)

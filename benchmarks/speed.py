"""The tables of docs/performance.md. Run it on a machine that is doing nothing else."""

import itertools
import tempfile
from pathlib import Path
from typing import Annotated

import typer

import edgecaps
from benchmarks import camera, disturbances, networks, taught
from benchmarks.counts import WORK
from benchmarks.tables import Ratio, print_table
from edgecaps.commands.process import keep_freed_memory
from edgecaps.data.load import load_data


def main(
    videos: Annotated[
        list[Path] | None, typer.Argument(help="Real videos, on which the motion detector is timed.", exists=True)
    ] = None,
    cameras: Annotated[
        Path | None, typer.Option(help="The data folder of benchmarks.counts, on which taught models are timed.")
    ] = None,
    work: Annotated[Path, typer.Option(help="Where benchmarks.counts keeps the taught models.")] = WORK,
    data: Annotated[
        str, typer.Option(help="The data set whose test images are pasted into composite videos.")
    ] = "digits",
    run: Annotated[
        Path | None, typer.Option(help="A run folder that was trained on --data. Default: a new model is trained.")
    ] = None,
) -> None:
    if cameras:
        ratios = [*taught.against_yolo(cameras, work), taught.against_decoding(cameras, work)]
        print_table("Taught models", ["edgecaps", "ms", "against", "ms", "ratio"], [one.cells() for one in ratios])
    if videos:
        _time_motion_and_networks(videos, data, run)


def _time_motion_and_networks(videos: list[Path], data: str, run: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        work, samples = Path(folder), load_data(data, "test").samples
        run = run or edgecaps.train(data, out=work / "run", vlr="8-16", epochs=10).folder
        model, composite = run / "model.onnx", camera.composite(samples, work, camera.HD, 24, 900)[0]
        races = [camera.race(model, video, work) for video in [*videos, composite]]
        print_table("The loop", ["video", "edgecaps, ms", "the plain loop", "decoding alone", "times as fast"], races)
        rows = [*disturbances.costs(model, videos[0]), *camera.crowds(model, samples, work)]
        keep_freed_memory()  # `edgecaps train` does this, so the networks and their baselines get it too.
        rows += itertools.chain(networks.models(run), networks.routing(), networks.single_capsule())
    ratios = [row.cells() for row in rows if isinstance(row, Ratio)]
    print_table("Ratios", ["edgecaps", "ms", "against", "ms", "ratio"], ratios)
    print_table("Starting", ["measure", "value"], [row for row in rows if not isinstance(row, Ratio)])


if __name__ == "__main__":
    typer.run(main)

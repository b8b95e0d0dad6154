from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from edgecaps.cli import options
from edgecaps.cli.output import print_json
from edgecaps.settings import Direction, Head, Inputs, Preset
from edgecaps_runtime.machine import is_leader


def train(
    context: typer.Context,
    data: Annotated[str | None, Argument(metavar="DATA", help=f"{options.DATA_FORMS} Default: digits.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The run folder. Default: a new one under runs/.")] = None,
    val: Annotated[str | None, Option(metavar="DATA", help="Default: DATA's own val split, or a tenth of it.")] = None,
    vlr: Annotated[str | None, Option(metavar="SIZE", help="The model's input: 8, or WIDTHxHEIGHT.")] = None,
    hr: Annotated[str | None, Option(metavar="SIZE", help="The size of the images that direct training.")] = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    head: Annotated[Head | None, Option(help="Default: routing. arcface can enroll; linear is a plain CNN.")] = None,
    preset: Annotated[Preset | None, Option(help="Default: edge. The others are the papers' sizes.")] = None,
    flip: Annotated[bool | None, Option("--flip/--no-flip", help="Mirror images: for faces, not digits.")] = None,
    recolor: Annotated[
        bool | None, Option("--recolor/--no-recolor", help="Invert and swap colours. Default: judged from DATA.")
    ] = None,
    jitter: Annotated[
        float | None, Option(max=3, help="Scales turns, shifts and zooms: 1, or 0.6 with --flip.")
    ] = None,
    wear: Annotated[
        float | None, Option(max=2, help="Scales the video artefacts put on VLR crops: 1 in colour, 0 in grey.")
    ] = None,
    inputs: Annotated[Inputs | None, Option(help="Which resolutions the network is trained on.")] = None,
    direction: Annotated[Direction | None, Option(help="The form of the direction losses.")] = None,
    anchor_weight: Annotated[float | None, Option(help="Of the HR-anchor loss; 0 turns it off.")] = None,
    reconstruction_weight: Annotated[float | None, Option(help="Of targeted reconstruction; 0 turns it off.")] = None,
    pair_weight: Annotated[float | None, Option(help="Of the pull towards the HR twin's capsules.")] = None,
    routing_iterations: Annotated[int | None, Option(max=20)] = None,
    arcface_scale: Annotated[float | None, Option(help="ArcFace's s.")] = None,
    arcface_margin: Annotated[float | None, Option(max=1.5, help="ArcFace's m, in radians.")] = None,
    background: options.Background = None,
    device: Annotated[str | None, Option(help="cpu, cuda or cuda:N. Default: CUDA if there is one.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with --out, or the newest unfinished run.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Train a model on labelled images, and export it."""
    from edgecaps.training import train as training

    trained = training.train(
        **{key: value for key, value in context.params.items() if key not in ("config", "as_json")}
    )
    if not is_leader():
        return
    if as_json:
        print_json({"run": str(trained.folder), "model": str(trained.model), **trained.outcome})
        return
    top1, count = trained.outcome["val_top1"], trained.outcome["val_count"]
    print("Not validated" if top1 is None else f"Validation top-1: {top1:.1%} of {count} images")
    print(f"Unknown below a score of {trained.outcome['threshold']:.3f}")
    print(f"Wrote {trained.model}")

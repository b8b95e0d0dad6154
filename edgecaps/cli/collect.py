from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from edgecaps.cli import options
from edgecaps.cli.output import print_json
from edgecaps_runtime.errors import UserError


def collect(
    context: typer.Context,
    out: Annotated[Path, Option(metavar="DIR", help="Where the crops go.")],
    source: options.Sources = None,
    detector: options.Detector = "motion",
    detector_model: options.DetectorModel = None,
    box: options.Boxes = None,
    model: Annotated[Path | None, Option(help="Sort the crops with this model, and frame them as it does.")] = None,
    threshold: options.Threshold = None,
    aspect: Annotated[
        float | None, Option(min=0, max=100, help="Crops' width / height; 0 keeps each box's own. Default: 1.")
    ] = None,
    margin: Annotated[float | None, Option(min=0.1, max=10, help="Grow boxes by this factor. Default: 1.")] = None,
    per_track: Annotated[int, Option(min=1, max=1000, help="The most crops of one track.")] = 6,
    max_crops_mb: options.MaxCropsMb = 500,
    max_frames: options.MaxFrames = None,
    show: options.Show = False,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Save a detector's crops of a video or photos, to train on."""
    from edgecaps import collecting
    from edgecaps.cli.regions import configured_zones, parse_box
    from edgecaps.live import Watching
    from edgecaps.models import LOOP_THREADS, Recognizer
    from edgecaps_runtime.metadata import UNSORTED, Framing

    if model and (aspect is not None or margin is not None):
        raise UserError("A model brings its own framing. Leave out --aspect and --margin, or --model.")
    boxes, zones = [parse_box(text) for text in box or ()], configured_zones(context)
    watching = Watching(source or ["0"], detector, detector_model, boxes, zones, threshold, (), max_frames)
    own_framing = Framing(1.0 if aspect is None else max(aspect, 0.01) if aspect else None, margin or 1.0)
    with Recognizer(model, threads=LOOP_THREADS) if model else nullcontext() as recognizer:
        framing = recognizer.info.framing if recognizer else own_framing
        collection = collecting.Collection(out, framing, per_track, max_crops_mb)
        figures = collecting.collect(watching, collection, recognizer, show=show)
    if as_json:
        print_json(figures)
        return
    print(f"Saved {figures['crops']} crops in {out}")
    if sides := figures["side_pixels"]:
        print("The objects' longer side: {median} px, and from {p10} to {p90} for most".format(**sides))
    if figures["frame"]:
        print(f"A frame with coordinates, for placing zones: {figures['frame']}")
    if (out / UNSORTED).exists():
        print(f"Move each folder in {out / UNSORTED} into {out / 'CLASS'}, then run: edgecaps train {out}")

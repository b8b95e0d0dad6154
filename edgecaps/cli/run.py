from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from edgecaps.cli import options
from edgecaps.cli.output import print_json
from edgecaps.progress import console
from edgecaps_runtime.errors import UserError


def run(
    context: typer.Context,
    model: options.NewestModel = None,
    source: options.Sources = None,
    detector: options.Detector = "motion",
    detector_model: options.DetectorModel = None,
    box: options.Boxes = None,
    threshold: options.Threshold = None,
    ignore_label: Annotated[list[str] | None, Option(metavar="NAME", help="Never report this class.")] = None,
    events: Annotated[Path | None, Option(metavar="FILE.jsonl", help="A line a frame; - is standard output.")] = None,
    append: Annotated[bool, Option("--append", help="Add to the events file instead of replacing it.")] = False,
    record: Annotated[Path | None, Option(metavar="FILE.mp4", help="Write the annotated video.")] = None,
    show: options.Show = False,
    serve: Annotated[str | None, Option(metavar="[HOST:]PORT", help="A live page, /metrics and /healthz.")] = None,
    token: Annotated[str | None, Option(envvar="EDGECAPS_TOKEN", help="Needed to serve beyond this machine.")] = None,
    mqtt: Annotated[str | None, Option(metavar="URL", help="mqtt://[USER:PASSWORD@]HOST[:PORT][/PREFIX]")] = None,
    save_crops: Annotated[Path | None, Option(metavar="DIR", help="Keep a few crops of each track.")] = None,
    max_crops_mb: options.MaxCropsMb = 500,
    max_frames: options.MaxFrames = None,
    backend: options.Backend = "auto",
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Recognize in live video or a file. The source defaults to camera 0."""
    from edgecaps.cli.regions import configured_zones, parse_box
    from edgecaps.live import Outputs, Watching, watch
    from edgecaps.models import LOOP_THREADS, Recognizer
    from edgecaps_runtime.sinks.crops import CropFolder
    from edgecaps_runtime.sinks.events import STANDARD_OUTPUT

    if as_json and events == STANDARD_OUTPUT:
        raise UserError("--json and --events - both want standard output. Give --events a file.")
    boxes, zones = [parse_box(text) for text in box or ()], configured_zones(context)
    watching = Watching(
        source or ["0"], detector, detector_model, boxes, zones, threshold, ignore_label or (), max_frames
    )
    with Recognizer(model, backend, LOOP_THREADS) as recognizer:
        crops = CropFolder(save_crops, recognizer.info.framing, max_crops_mb) if save_crops else None
        is_asked_for_nothing = not (as_json or events or serve or mqtt)
        outputs = Outputs(is_asked_for_nothing, events, append, record, show, serve, token, mqtt, crops)
        summary = watch(recognizer, watching, outputs).summary()
    if as_json:
        print_json(summary | {"backend": recognizer.backend.name})
    else:
        console.print("{frames} frames at {fps} a second, {dropped} dropped, {tracks} tracks".format(**summary))

"""--save-crops keeps a few crops of each track."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from edgecaps.config.options import File, Flag, Options
from edgecaps.outputs.kind import OutputKind, Run

if TYPE_CHECKING:
    from edgecaps_runtime.sinks import Sink

MaxCropsMb = Annotated[float, Field(ge=0), Flag("Stop saving crops when their folder reaches this many megabytes.")]


class CropsOptions(Options):
    save_crops: Annotated[File | None, Flag("Save a few crops of each track in this folder.", "DIR")] = None
    max_crops_mb: MaxCropsMb = 500


def open_crops(options: CropsOptions, run: Run) -> Iterator["Sink"]:
    if options.save_crops:
        from edgecaps_runtime.imaging.framing import Framing
        from edgecaps_runtime.sinks.crops import CropFolder, TrackCrops

        pipeline = run.runner.pipeline
        framing = pipeline.recognizer.info.framing if pipeline.recognizer else Framing(aspect=1.0)
        crops = TrackCrops(CropFolder(options.save_crops, framing, options.max_crops_mb), pipeline.setups)
        yield run.runner.queued(crops, options.save_crops, needs_picture=True)


OUTPUT = OutputKind(CropsOptions, open_crops)

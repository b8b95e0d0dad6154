"""The options of the commands that watch video."""

from typing import Annotated, Literal

from pydantic import Field

from edgecaps.config.options import (
    MODEL_FORMS,
    AnyCase,
    Backend,
    CommandOptions,
    File,
    Flag,
    Options,
    Report,
    Several,
    Text,
)
from edgecaps.config.regions import TypedBox, ZoneOptions

_SOURCE = (
    "A camera index, /dev/videoN, csi://N, an rtsp:// or http:// address, a GStreamer pipeline, "
    "a video or a folder of frames. Repeat for several."
)

MaxFrames = Annotated[int | None, Field(ge=1), Flag("Stop after so many frames in all.")]
Show = Annotated[bool, Flag("Open a window; q closes it.")]
MaxCropsMb = Annotated[float, Field(ge=0), Flag("Stop saving crops when their folder is this large.")]


class CameraOptions(Options):
    """How one camera's objects are found and named."""

    detector: Annotated[Literal["motion", "face", "glyphs", "fixed"], AnyCase, Flag("How regions are found.")] = (
        "motion"
    )
    detector_model: Annotated[File | None, Flag("YuNet's .onnx; else it is downloaded once.", "FILE")] = None
    box: Annotated[Several[TypedBox], Flag("A box for --detector fixed.", "X1,Y1,X2,Y2")] = []
    threshold: Annotated[
        float | None, Field(ge=0, le=1), Flag("Unknown below this score; 0 turns that off. Default: the model's.")
    ] = None
    ignore_label: Annotated[Several[Text], Flag("Never report this class.", "NAME")] = []
    zones: list[ZoneOptions] = []


class SourceOptions(Options):
    source: Annotated[Several[Text], Flag(_SOURCE, "SOURCE")] = []


class WatchOptions(CameraOptions, SourceOptions, CommandOptions):
    takes_config = True

    max_frames: MaxFrames = None
    backend: Backend = "auto"


class OutputOptions(Options):
    events: Annotated[File | None, Flag("A line a frame; - is standard output.", "FILE.jsonl")] = None
    append: Annotated[bool, Flag("Add to the events file instead of replacing it.")] = False
    record: Annotated[File | None, Flag("Write the annotated video.", "FILE.mp4")] = None
    show: Show = False
    serve: Annotated[Text | None, Flag("A live page, /metrics and /healthz.", "[HOST:]PORT")] = None
    token: Annotated[Text | None, Flag("Needed to serve beyond this machine.", envvar="EDGECAPS_TOKEN")] = None
    mqtt: Annotated[Text | None, Flag("mqtt://[USER:PASSWORD@]HOST[:PORT][/PREFIX]", "URL")] = None
    save_crops: Annotated[File | None, Flag("Keep a few crops of each track.", "DIR")] = None
    max_crops_mb: MaxCropsMb = 500


class RunOptions(OutputOptions, WatchOptions):
    model: Annotated[File | None, Flag(f"{MODEL_FORMS} Default: the newest under runs/.", "MODEL", argument=True)] = (
        None
    )


class CollectOptions(WatchOptions):
    out: Annotated[File, Flag("Where the crops go.", "DIR")]
    model: Annotated[File | None, Flag("Sort the crops with this model, and frame them as it does.")] = None
    aspect: Annotated[
        float | None, Field(ge=0, le=100), Flag("Crops' width / height; 0 keeps each box's own. Default: 1.")
    ] = None
    margin: Annotated[float | None, Field(ge=0.1, le=10), Flag("Grow boxes by this factor. Default: 1.")] = None
    per_track: Annotated[int, Field(ge=1, le=1000), Flag("The most crops of one track.")] = 6
    max_crops_mb: MaxCropsMb = 500
    show: Show = False


class ProfileOptions(WatchOptions):
    models: Annotated[Several[File], Flag("Run folders, .onnx or .engine files.", "MODEL...", argument=True)] = []
    batch: Annotated[Several[Annotated[int, Field(ge=1, le=65536)]], Flag("Repeat for several.")] = [1, 8, 32]
    seconds: Annotated[float, Field(ge=0, le=3600), Flag("For each model and batch.")] = 1.0
    layers: Annotated[bool, Flag("Also time each layer.")] = False
    max_frames: MaxFrames = 600
    budget_ms: Annotated[float | None, Field(ge=0), Flag("Exit non-zero if a p99 is over this.")] = None
    report: Report = None

"""The options of the commands that convert, edit or try a trained model."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from edgecaps.config.live import CamerasOptions
from edgecaps.config.options import (
    Backend,
    Background,
    CommandOptions,
    Data,
    DataName,
    File,
    Flag,
    Last,
    Model,
    Report,
    Several,
    Text,
)
from edgecaps_calibration.sets import DEFAULT_COUNT


class ExportOptions(CommandOptions):
    model: Annotated[
        File | None, Flag("A run folder or an .onnx. Default: the newest under runs/.", "MODEL", argument=True)
    ] = None
    precision: Annotated[Literal["fp32", "fp16", "int8"] | None, Flag("Default: the input's.")] = None
    calibration: Annotated[DataName | None, Flag("Crops for INT8. Default: the run's.", "DATA")] = None
    val: Annotated[DataName | None, Flag("Crops for the accuracy gate. Default: the run's.", "DATA")] = None
    trt: Annotated[bool, Flag("Also build a TensorRT engine.")] = False
    out: Annotated[File | None, Flag("Default: beside the input.", "FILE.onnx")] = None
    bundle: Annotated[File | None, Flag("Also write a folder that installs all of it on a device.", "FOLDER")] = None
    config: Annotated[File | None, Flag("The config of `run` that the bundle is to have.", "FILE.toml")] = None
    method: Annotated[
        Literal["percentile", "minmax", "entropy"], Flag("The first way of finding INT8 ranges to try.")
    ] = "percentile"
    keep_float: Annotated[Several[Text], Flag("Leave this convolution in FP32.", "LAYER")] = []
    max_drop: Annotated[float, Field(ge=0), Flag("Points of top-1 that may be lost; one image always may.")] = 1.0
    max_batch: Annotated[int, Field(ge=1, le=65536), Flag("The engine's; larger batches are split.")] = 64
    workspace_mb: Annotated[int, Field(ge=1, le=2**20), Flag("TensorRT's scratch memory.")] = 256


class CalibrateOptions(CommandOptions):
    model: Model
    data: Data
    out: Annotated[File, Flag("Where the set goes.", "FILE.npz")]
    count: Annotated[int, Field(ge=1, le=100_000), Flag("How many crops to draw.")] = DEFAULT_COUNT
    seed: Annotated[int, Field(ge=0), Flag()] = 0
    last: Last = None


class EnrollOptions(CommandOptions):
    model: Annotated[File, Flag("An arcface run folder or .onnx, in any precision.", "MODEL", argument=True)]
    data: Annotated[DataName | None, Flag("A few labelled images of each newcomer.", "DATA", argument=True)] = None
    out: Annotated[File, Flag("Where the new model goes.", "FILE.onnx")]
    remove: Annotated[Several[Text], Flag("Take this class out.", "NAME")] = []
    name: Annotated[Text | None, Flag("Enroll all of DATA as this one class.")] = None


class EvalOptions(CamerasOptions):
    model: Model
    data: Data
    vs: Annotated[File | None, Flag("Compare with this one, by McNemar's test.", "MODEL")] = None
    size: Annotated[int | None, Field(ge=1), Flag("First shrink each image until its longer side is this.", "N")] = None
    deform: Annotated[bool, Flag("Rotate, shear and scale each image at random.")] = False
    unknown: Annotated[DataName | None, Flag("Strangers, which should be rejected.", "DATA")] = None
    report: Report = None
    background: Background = None
    first: Annotated[int, Field(ge=0), Flag("For footage: score from this frame on, from 0.", "N")] = 0
    last: Last = None
    loose: Annotated[bool, Flag("For footage whose boxes are loose: a box is right if its centre is in one.")] = False
    camera: Annotated[int, Field(ge=0), Flag("For footage: take this one of the config's cameras.", "N")] = 0


class PredictOptions(CommandOptions):
    model: Model
    images: Annotated[Several[File], Flag("Image files, or folders of them.", "IMAGE...", argument=True)]
    backend: Backend = "auto"


class DemoOptions(CommandOptions):
    out: Annotated[File, Flag("Where the model and the videos go.", "DIR")] = Path("demo")
    epochs: Annotated[int, Field(ge=1), Flag("Of the recognizer's training.")] = 3
    steps: Annotated[int, Field(ge=1), Flag("Of the detector's training.")] = 1000

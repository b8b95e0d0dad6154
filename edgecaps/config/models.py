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
        File | None,
        Flag("The run folder or .onnx file to export. Default: the newest run under runs/.", "MODEL", argument=True),
    ] = None
    precision: Annotated[
        Literal["fp32", "fp16", "int8"] | None,
        Flag("The precision to convert the model to. Default: the precision of MODEL."),
    ] = None
    calibration: Annotated[
        DataName | None,
        Flag(
            "The images to calibrate INT8 on. They need no labels. Default: the crops saved in the run folder.", "DATA"
        ),
    ] = None
    val: Annotated[
        DataName | None,
        Flag(
            "The images on which the exported model's accuracy is checked. Default: the validation crops saved in "
            "the run folder.",
            "DATA",
        ),
    ] = None
    trt: Annotated[bool, Flag("Also build a TensorRT engine.")] = False
    out: Annotated[File | None, Flag("Where to write the exported model. Default: beside MODEL.", "FILE.onnx")] = None
    bundle: Annotated[
        File | None,
        Flag(
            "Also write this folder, which holds edgecaps, the models, a config and a script that installs them on "
            "a device.",
            "FOLDER",
        ),
    ] = None
    config: Annotated[
        File | None, Flag("With --bundle: the config file of `edgecaps run` to put in the bundle.", "FILE.toml")
    ] = None
    source: Annotated[
        Several[Text], Flag("With --bundle: the device's camera, in place of the config's `source`.", "CAMERA")
    ] = []
    method: Annotated[
        Literal["percentile", "minmax", "entropy"],
        Flag("The INT8 calibration method to try first. The others are tried if it loses too much accuracy."),
    ] = "percentile"
    keep_float: Annotated[
        Several[Text], Flag("Keep the convolution of this name in FP32. Repeat the flag for several layers.", "LAYER")
    ] = []
    max_drop: Annotated[
        float,
        Field(ge=0),
        Flag(
            "The largest loss of accuracy to accept, in percentage points of top-1 (or of F1, for a detector). "
            "Losing one image is always accepted."
        ),
    ] = 1.0
    max_batch: Annotated[
        int, Field(ge=1, le=65536), Flag("The largest batch size of the TensorRT engine. Larger batches are split.")
    ] = 64
    workspace_mb: Annotated[
        int, Field(ge=1, le=2**20), Flag("The scratch memory that TensorRT may use, in megabytes.")
    ] = 1024


class CalibrateOptions(CommandOptions):
    model: Model
    data: Data
    out: Annotated[File, Flag("The file to write the calibration set to.", "FILE.npz")]
    count: Annotated[int, Field(ge=1, le=100_000), Flag("How many crops to put in the set.")] = DEFAULT_COUNT
    seed: Annotated[int, Field(ge=0), Flag("The random seed for choosing the crops.")] = 0
    last: Last = None


class EnrollOptions(CommandOptions):
    model: Annotated[
        File,
        Flag(
            "A run folder or .onnx file, in any precision, that was trained with --head arcface.",
            "MODEL",
            argument=True,
        ),
    ]
    data: Annotated[
        DataName | None,
        Flag(
            "A few labelled images of each class to add, such as a folder with one subfolder for each class.",
            "DATA",
            argument=True,
        ),
    ] = None
    out: Annotated[File, Flag("The file to write the new model to.", "FILE.onnx")]
    remove: Annotated[
        Several[Text], Flag("Remove this class from the model. Repeat the flag for several classes.", "NAME")
    ] = []
    name: Annotated[Text | None, Flag("Add all images in DATA as one class with this name.")] = None


class EvalOptions(CamerasOptions):
    model: Model
    data: Data
    vs: Annotated[File | None, Flag("For images: compare with this second model, using McNemar's test.", "MODEL")] = (
        None
    )
    size: Annotated[
        int | None, Field(ge=1), Flag("For images: first shrink each image until its longer side is N pixels.", "N")
    ] = None
    deform: Annotated[bool, Flag("For images: rotate, shear and scale each image at random.")] = False
    unknown: Annotated[
        DataName | None,
        Flag(
            "For images: also measure how many of these images, which belong to none of the model's classes, are "
            "wrongly accepted.",
            "DATA",
        ),
    ] = None
    report: Report = None
    background: Background = None
    first: Annotated[int, Field(ge=0), Flag("For video: start scoring at frame N. Frames are counted from 0.", "N")] = 0
    last: Last = None
    loose: Annotated[
        bool,
        Flag("For video whose true boxes are drawn loosely: a detection matches if its centre is inside a true box."),
    ] = False
    camera: Annotated[
        int, Field(ge=0), Flag("For video: use the options of camera N in the config. Cameras are counted from 0.", "N")
    ] = 0


class PredictOptions(CommandOptions):
    model: Model
    images: Annotated[
        Several[File], Flag("The image files to classify, or folders of images.", "IMAGE...", argument=True)
    ]
    backend: Backend = "auto"


class DemoOptions(CommandOptions):
    out: Annotated[File, Flag("The folder to write the demo's models and annotated video to.", "DIR")] = Path("demo")
    epochs: Annotated[int, Field(ge=1), Flag("How many epochs to train the recognizer for.")] = 8
    steps: Annotated[int, Field(ge=1), Flag("How many steps to train the detector for.")] = 600

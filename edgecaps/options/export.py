"""The options of `edgecaps export`."""

from typing import Annotated, Literal

from pydantic import Field

from edgecaps.options.base import CommandOptions, DataName, File, Flag, Several, Text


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

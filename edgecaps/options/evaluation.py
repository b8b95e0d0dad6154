"""The options of `eval`."""

from typing import Annotated

from pydantic import Field

from edgecaps.options.base import (
    Background,
    Data,
    DataName,
    File,
    Flag,
    Last,
    Model,
    Report,
)
from edgecaps.options.cameras import CamerasOptions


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

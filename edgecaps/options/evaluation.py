"""The options of `eval`."""

from typing import Annotated

from pydantic import Field

from edgecaps.options.base import Background, Data, DataName, File, Flag, Last, Model, Report
from edgecaps.options.cameras import CamerasOptions


class EvalOptions(CamerasOptions):
    model: Model
    data: Data
    vs: Annotated[File | None, Flag("For images: compare with this second model, by McNemar's test.", "MODEL")] = None
    size: Annotated[int | None, Field(ge=1), Flag("For images: first shrink the longer side to N pixels.", "N")] = None
    deform: Annotated[bool, Flag("For images: rotate, shear and scale each image at random.")] = False
    unknown: Annotated[
        DataName | None,
        Flag("For images: also measure how many of these images of no known class are accepted.", "DATA"),
    ] = None
    report: Report = None
    background: Background = None
    first: Annotated[int, Field(ge=0), Flag("For video: start scoring at frame N, counted from 0.", "N")] = 0
    last: Last = None
    loose: Annotated[bool, Flag("For video with loose true boxes: match a detection whose centre is in one.")] = False
    camera: Annotated[int, Field(ge=0), Flag("For video: use the config's camera N, counted from 0.", "N")] = 0

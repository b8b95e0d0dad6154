"""The options of the detectors."""

from typing import Annotated, Literal

from pydantic import Field

from edgecaps.options.base import AnyCase, File, Flag, Options, Several, Text
from edgecaps.options.regions import FrameSize, TypedBox

DetectorName = Literal["auto", "motion", "learned", "yolo", "face", "glyphs", "fixed"]

DETECTOR_OF_OPTION = {"detector_class": "yolo", "tile_size": "yolo", "box": "fixed"}  # No other detector takes these.
DETECTORS_WITH_MODEL = "learned", "yolo", "face"


class DetectorOptions(Options):
    detector: Annotated[
        DetectorName,
        AnyCase,
        Flag(
            "How objects are found. auto uses the run folder's learnt detector if there is one, and otherwise motion."
        ),
    ] = "auto"
    detector_model: Annotated[
        File | None,
        Flag(
            "The model file for --detector yolo or learned. For --detector face, it is the YuNet model, which is "
            "otherwise downloaded.",
            "FILE",
        ),
    ] = None
    sensitivity: Annotated[
        float,
        Field(ge=0, le=1),
        Flag(
            "For the motion, learned and yolo detectors: a value from 0 to 1. A higher value finds fainter objects, "
            "but gives more false detections."
        ),
    ] = 0.5
    # The user placed the fixed detector's boxes, the zones and the lines on a picture of this size. The default is the
    # size of the first frame.
    frame: FrameSize | None = None
    detector_class: Annotated[
        Several[Text],
        Flag(
            "For --detector yolo: detect only this class, given by name or number. Repeat the flag for several "
            "classes.",
            "NAME",
        ),
    ] = []
    tile_size: Annotated[
        int | None,
        Field(ge=32),
        Flag(
            "For --detector yolo: also run on overlapping square tiles of this size, to find smaller objects.", "PIXELS"
        ),
    ] = None
    box: Annotated[
        Several[TypedBox],
        Flag(
            "For --detector fixed: the left, top, right and bottom of a box, in pixels. Repeat the flag for several "
            "boxes.",
            "X1,Y1,X2,Y2",
        ),
    ] = []

    @property
    def uses_detector_model(self) -> bool:
        return self.detector in DETECTORS_WITH_MODEL

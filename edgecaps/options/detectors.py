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
        Flag("How objects are found. auto uses the run folder's learnt detector, or else motion."),
    ] = "auto"
    detector_model: Annotated[
        File | None, Flag("The model for --detector yolo, learned or face. Without it, face downloads YuNet.", "FILE")
    ] = None
    sensitivity: Annotated[
        float,
        Field(ge=0, le=1),
        Flag("From 0 to 1. At a higher value, motion, learned and yolo find fainter objects, and more false ones."),
    ] = 0.5
    every_frame: Annotated[
        bool, Flag("For --detector learned: search every frame, and not only those that need it.")
    ] = False
    frame: FrameSize | None = None  # the size that boxes, zones and lines were drawn at; by default the first frame's
    detector_class: Annotated[
        Several[Text],
        Flag("For --detector yolo: find only this class, by name or number. Repeat it for several.", "NAME"),
    ] = []
    tile_size: Annotated[
        int | None,
        Field(ge=32),
        Flag("For --detector yolo: also search overlapping square tiles of this size, for smaller objects.", "PIXELS"),
    ] = None
    box: Annotated[
        Several[TypedBox],
        Flag("For --detector fixed: a box's corners in pixels. Repeat it for several.", "X1,Y1,X2,Y2"),
    ] = []

    @property
    def uses_detector_model(self) -> bool:
        return self.detector in DETECTORS_WITH_MODEL

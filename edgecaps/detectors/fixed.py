"""--detector fixed reports the boxes that the user gives."""

from typing import TYPE_CHECKING, Annotated

from edgecaps.config.options import Flag, Several
from edgecaps.config.regions import TypedBox
from edgecaps.detectors.kind import DetectorKind, DetectorOptions
from edgecaps_runtime.errors import UserError

if TYPE_CHECKING:
    from edgecaps.api.models import Models
    from edgecaps_runtime.detectors import Detector


class FixedOptions(DetectorOptions):
    box: Annotated[
        Several[TypedBox],
        Flag(
            "For --detector fixed: the left, top, right and bottom of a box, in pixels. Repeat the flag for several "
            "boxes.",
            "X1,Y1,X2,Y2",
        ),
    ] = []


def build(options: FixedOptions, models: "Models") -> "Detector":
    from edgecaps_runtime.detectors.fixed import FixedDetector

    if not options.box:
        raise UserError("The fixed detector has no boxes. Give --box X1,Y1,X2,Y2, or `box` in the config.")
    return FixedDetector(options.box, options.frame)


DETECTOR = DetectorKind(FixedOptions, build)

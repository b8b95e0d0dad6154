"""The interface that every detector's file provides.

The command line imports all of these files at every start. To keep the start fast, each file imports its detector and
OpenCV only inside its factory.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Generic, TypeVar

from pydantic import Field

from edgecaps.config.options import File, Flag, Options
from edgecaps.config.regions import FrameSize

if TYPE_CHECKING:
    from edgecaps.api.models import Models
    from edgecaps_runtime.detectors import Detector


class DetectorOptions(Options):
    """The options that all detectors share. A subclass's fields also become flags, config keys and keywords."""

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


Own = TypeVar("Own", bound=DetectorOptions)


@dataclass(frozen=True)
class DetectorKind(Generic[Own]):
    options: type[Own]
    build: Callable[[Own, "Models"], "Detector"]
    takes_model: bool = False  # This says whether the detector uses --detector-model.

    @property
    def own_options(self) -> list[str]:
        return [name for name in self.options.model_fields if name not in DetectorOptions.model_fields]

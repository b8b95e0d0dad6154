"""What every detector's file provides.

The command line imports these files at every start. So each imports its detector, and OpenCV, only in its factory.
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
    """All detectors have these options. A subclass's own fields become flags, config keys and keywords too."""

    detector_model: Annotated[
        File | None, Flag("The model of yolo or learned. For face it is YuNet, which is otherwise downloaded.", "FILE")
    ] = None
    sensitivity: Annotated[
        float,
        Field(ge=0, le=1),
        Flag("For motion, learned and yolo: a higher value finds fainter objects, and more false ones."),
    ] = 0.5
    frame: FrameSize | None = None  # Boxes, zones and lines were placed on a picture of this size. Default: the first.


Own = TypeVar("Own", bound=DetectorOptions)


@dataclass(frozen=True)
class DetectorKind(Generic[Own]):
    options: type[Own]
    build: Callable[[Own, "Models"], "Detector"]
    takes_model: bool = False  # Whether it uses --detector-model.

    @property
    def own_options(self) -> list[str]:
        return [name for name in self.options.model_fields if name not in DetectorOptions.model_fields]

"""--detector yolo runs the user's own YOLO model."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from edgecaps.config.options import Flag, Several, Text
from edgecaps.detectors.kind import DetectorKind, DetectorOptions
from edgecaps_runtime.errors import UserError

if TYPE_CHECKING:
    from edgecaps.api.models import Models
    from edgecaps_runtime.detectors import Detector


class YoloOptions(DetectorOptions):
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


def build(options: YoloOptions, models: "Models") -> "Detector":
    from edgecaps_runtime.detectors.yolo.detector import YoloDetector
    from edgecaps_runtime.detectors.yolo.layouts import input_size

    if not (path := options.detector_model) or not path.is_file():
        raise UserError(
            f"{f'{path} does not exist. ' * bool(path)}--detector yolo needs its model: --detector-model FILE.onnx"
        )

    def one_picture(model: Any) -> dict[str, Any]:
        """Returns a fixed shape for each dynamic input, so that the engine is built for the one size it will get."""
        from edgecaps_export.graphs import inputs_of, metadata_of

        size = input_size(inputs := inputs_of(model), metadata_of(model), path)
        return {name: [(max(shape[0], 1), 3, *size[::-1])] * 3 for name, (_, shape) in inputs.items() if -1 in shape}

    session = models.session(path, one_picture)
    return YoloDetector(session, path, options.detector_class, options.sensitivity, options.tile_size)


DETECTOR = DetectorKind(YoloOptions, build, takes_model=True)

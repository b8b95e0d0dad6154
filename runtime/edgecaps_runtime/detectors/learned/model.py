"""What a learnt detector's ONNX file takes and gives."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from edgecaps_runtime.inference.metadata import DETECTOR_KEY
from edgecaps_runtime.inference.model_file import BadModel
from edgecaps_runtime.system.files import check_format
from edgecaps_runtime.types import Array, Size

FORMAT = 2
INPUTS, MAPS = ("frame", "background", "earlier"), "maps"  # one that learnt from stills takes only the frame
MAX_INPUT = Size(1920, 1088)  # an engine's memory is sized for it, so larger frames go in tiles
# The graph that a GPU runs has this many levels of the pyramid in it, and gives so many peaks in place of the maps.
GPU_LEVELS, MAX_PEAKS, PEAKS = 6, 2000, "peaks"
MIN_INPUT = 2 ** (GPU_LEVELS - 1)  # That graph can halve a picture of this side to its last level.
NEUTRAL = 128  # the level that the network takes for nothing
CHANGED = 12  # A pixel that differs from the background by more levels has changed.
CELL = 2  # pixels
CHANNELS = 5  # of a cell: a centre's logit, its offset from the cell's in x and y, and the log of width and height
OFFSET_UNIT, SIZE_UNIT = 4.0, 12.0  # pixels


@dataclass(frozen=True)
class DetectorInfo:
    threshold: float
    precision: str = "fp32"
    pyramid: bool = True  # One of format 1 learnt all sizes in the frame itself, and has none.

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)})

    @classmethod
    def of(cls, metadata: Mapping[str, str], name: object) -> "DetectorInfo":
        if DETECTOR_KEY not in metadata:
            raise BadModel(f"{name} was not made by edgecaps train-detector. For a YOLO model, use --detector yolo.")
        try:
            value = json.loads(metadata[DETECTOR_KEY])
            check_format(value["format"], FORMAT, name)
            if not 0 < value["threshold"] < 1:
                raise ValueError("its threshold is not between 0 and 1")
            return cls(value["threshold"], value["precision"], value["format"] > 1 and bool(value["pyramid"]))
        except (ValueError, KeyError, TypeError) as error:
            raise BadModel(f"The metadata of {name} is damaged ({error}). Copy or export it again.") from error


def feeds_of(pictures: Sequence[Array]) -> dict[str, Array]:
    """From the frame and, if the detector takes them, its background and an earlier frame."""
    return {name: picture[None] for name, picture in zip(INPUTS, pictures, strict=False)}

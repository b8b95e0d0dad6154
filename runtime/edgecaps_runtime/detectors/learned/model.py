"""The inputs, outputs and metadata of a learnt detector's ONNX file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from edgecaps_runtime.inference.metadata import DETECTOR_KEY
from edgecaps_runtime.inference.model_file import BadModel
from edgecaps_runtime.system.files import check_format
from edgecaps_runtime.types import Array, Size

FORMAT = 2
INPUTS = "frame", "background", "earlier"  # A detector that was trained on still pictures takes only the frame.
MAPS = "maps"
PEAKS = "peaks"  # the output of the GPU's graph, in place of the maps
MAX_PEAKS = 2000
GPU_LEVELS = 6  # of the pyramid, in the GPU's graph
MIN_INPUT = 2 ** (GPU_LEVELS - 1)  # the shortest side that the GPU's graph can halve down to its last level
MAX_INPUT = Size(1920, 1088)  # A TensorRT engine's memory is allocated for this, so larger frames are split into tiles.
NEUTRAL = 128  # The network treats this grey level as empty, so it is used for padding.
CHANGED = 12  # A pixel that differs from the background by more than this many grey levels has changed.
CELL = 2  # pixels along a side of a cell of the output maps
CHANNELS = 5  # the logit of an object's centre, its x and y from the cell's centre, and the log of width and height
OFFSET_UNIT, SIZE_UNIT = 4.0, 12.0  # pixels


@dataclass(frozen=True)
class DetectorInfo:
    threshold: float
    precision: str = "fp32"
    pyramid: bool = True  # Format 1 has none: it was trained on objects of all sizes at the frame's own resolution.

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
    return {name: picture[None] for name, picture in zip(INPUTS, pictures, strict=False)}

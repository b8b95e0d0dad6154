"""The inputs, outputs and metadata of a learnt detector's ONNX file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from edgecaps_runtime.inference.metadata import DETECTOR_KEY
from edgecaps_runtime.inference.model_file import BadModel
from edgecaps_runtime.system.files import check_format
from edgecaps_runtime.types import Array, Size

FORMAT = 2
# A detector that was trained on still pictures takes only the frame.
INPUTS, MAPS = ("frame", "background", "earlier"), "maps"
# A TensorRT engine's GPU memory is allocated for this size, so larger frames are split into tiles.
MAX_INPUT = Size(1920, 1088)
# The ONNX graph that a GPU runs processes GPU_LEVELS levels of the pyramid. The graph outputs MAX_PEAKS peaks, under
# the name PEAKS, in place of the maps.
GPU_LEVELS, MAX_PEAKS, PEAKS = 6, 2000, "peaks"
MIN_INPUT = 2 ** (GPU_LEVELS - 1)  # This is the shortest side that the GPU's graph can halve down to its last level.
NEUTRAL = 128  # The network treats this grey level as empty, so it is used for padding.
CHANGED = 12  # A pixel that differs from the background by more than this many grey levels has changed.
CELL = 2  # A cell of the output maps has a side of this many pixels.
# Each cell has five channels: the logit of an object's centre, that centre's offset from the cell's centre in x and y,
# and the logarithms of the width and the height.
CHANNELS = 5
OFFSET_UNIT, SIZE_UNIT = 4.0, 12.0  # pixels


@dataclass(frozen=True)
class DetectorInfo:
    threshold: float
    precision: str = "fp32"
    # A detector whose file has format 1 was trained on objects of all sizes at the frame's own resolution, and has no
    # pyramid.
    pyramid: bool = True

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
    """Returns the network's inputs, given the frame and optionally its background and an earlier frame."""
    return {name: picture[None] for name, picture in zip(INPUTS, pictures, strict=False)}

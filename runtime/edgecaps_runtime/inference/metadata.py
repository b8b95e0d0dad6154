"""The description that is stored in every recognizer's file, under the ONNX metadata key `edgecaps`."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field

from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.inference.model_file import BadModel
from edgecaps_runtime.system.files import check_format
from edgecaps_runtime.types import Shape, Size

FORMAT = 1
METADATA_KEY, DETECTOR_KEY = "edgecaps", "edgecaps.detector"
INPUT, SCORES, EMBEDDING = "crops", "scores", "embedding"


def precision_of(metadata: Mapping[str, str]) -> str | None:
    """Returns the precision of a recognizer or a learnt detector, or None for other models and damaged metadata."""
    with suppress(ValueError, KeyError, TypeError):
        return str(json.loads(metadata.get(METADATA_KEY) or metadata[DETECTOR_KEY])["precision"])
    return None


def object_sizes(smallest_side: int | None, largest: Size, aspect: float | None) -> list[Size]:
    """Returns the sizes, at the objects' own aspect ratio, that a model with an input of `largest` is trained for."""
    if smallest_side is None:
        return [largest]
    aspect = aspect or largest.width / largest.height
    sizes = []
    for longer_side in range(min(smallest_side, max(largest)), max(largest) + 1):
        width = max(round(longer_side * min(aspect, 1)), 1)
        height = max(round(longer_side * min(1 / aspect, 1)), 1)
        sizes.append(Size(min(width, largest.width), min(height, largest.height)))
    return sizes


@dataclass(frozen=True)
class ModelInfo:
    classes: tuple[str, ...]
    head: str
    precision: str = "fp32"
    threshold: float = 0.0
    framing: Framing = field(default_factory=Framing)
    smallest_side: int | None = None  # of the objects that the model was trained for, if that is below the input's size
    frames: int = 1
    has_detector: bool = False  # The model's run folder had a learnt detector, which should be run with the model.

    def sizes(self, shape: Shape) -> list[Size]:
        return object_sizes(self.smallest_side, shape.one_frame.size, self.framing.aspect)

    def shape(self, channels: int, height: int, width: int) -> Shape:
        return Shape(channels, height, width, self.frames)

    def to_json(self) -> str:
        fields = asdict(self)
        if not self.has_detector:  # A model from before this field existed is exported again with identical bytes.
            del fields["has_detector"]
        return json.dumps({"format": FORMAT, **fields}, ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str | None, name: object) -> "ModelInfo":
        if text is None:
            raise BadModel(f"{name} was not made by edgecaps: it has no class names. Make one with: edgecaps train")
        try:
            value = json.loads(text)
            check_format(value["format"], FORMAT, name)
            return cls(
                classes=tuple(map(str, value["classes"])),
                framing=Framing.from_json(value["framing"]),
                smallest_side=max(int(value["smallest_side"]), 1) if value.get("smallest_side") else None,
                threshold=float(value["threshold"]),
                frames=max(int(value.get("frames", 1)), 1),
                has_detector=bool(value.get("has_detector")),
                head=value["head"],
                precision=value["precision"],
            )
        except (ValueError, KeyError, TypeError) as error:
            raise BadModel(f"The metadata of {name} is damaged ({error}). Copy or export it again.") from error

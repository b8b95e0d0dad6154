"""The description that travels with every model, under the ONNX metadata key `edgecaps`."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.inference.model_file import BadModel
from edgecaps_runtime.system.files import check_format, read_json
from edgecaps_runtime.types import Shape, Size

FORMAT = 1
METADATA_KEY, DETECTOR_KEY = "edgecaps", "edgecaps.detector"
INPUT, SCORES, EMBEDDING = "crops", "scores", "embedding"
FRAMING_FILE, FRAMING_FORMAT = "framing.json", 1
UNSORTED = "_unsorted"  # the folder of collected crops that have no class yet
REJECTED = "_rejected"  # the class of those that are of no interest, which is learnt but never reported
OVERVIEW = "_frame.jpg"  # the one picture among collected crops that is no crop


def read_framing(folder: Path) -> Framing | None:
    """How the crops in a folder were cut, if edgecaps cut them."""
    path = folder / FRAMING_FILE
    try:
        return Framing.from_json(read_json(path, FRAMING_FORMAT)) if path.exists() else None
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged ({error}). Mend or delete it.") from error


def precision_of(metadata: Mapping[str, str]) -> str | None:
    """That of a recognizer or a learnt detector. Other models, and damaged descriptions, have none."""
    with suppress(ValueError, KeyError, TypeError):
        return str(json.loads(metadata.get(METADATA_KEY) or metadata[DETECTOR_KEY])["precision"])
    return None


def object_sizes(smallest_side: int | None, largest: Size, aspect: float | None) -> list[Size]:
    """Those that a model with an input of `largest` is trained for, a pixel apart and in the objects' own shape."""
    if smallest_side is None:
        return [largest]
    aspect = aspect or largest.width / largest.height
    shares = min(aspect, 1), min(1 / aspect, 1)
    return [
        Size(*(min(max(round(side * share), 1), most) for share, most in zip(shares, largest, strict=True)))
        for side in range(min(smallest_side, max(largest)), max(largest) + 1)
    ]


@dataclass(frozen=True)
class ModelInfo:
    classes: tuple[str, ...]
    head: str
    precision: str = "fp32"
    threshold: float = 0.0
    framing: Framing = field(default_factory=Framing)
    smallest_side: int | None = None  # of the objects that it was trained for, if that is less than its input's
    frames: int = 1
    has_detector: bool = False  # Its run folder had a learnt detector, which should be run with it.

    def sizes(self, shape: Shape) -> list[Size]:
        return object_sizes(self.smallest_side, shape.one_frame.size, self.framing.aspect)

    def shape(self, channels: int, height: int, width: int) -> Shape:
        """From the sides of the graph's input."""
        return Shape(channels, height, width, self.frames)

    def to_json(self) -> str:
        """`has_detector` is left out where it is false, so that exporting an older run again changes no byte."""
        fields = {name: value for name, value in asdict(self).items() if value or name != "has_detector"}
        return json.dumps({"format": FORMAT, **fields}, ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str | None, name: object) -> "ModelInfo":
        if text is None:
            raise BadModel(f"{name} was not made by edgecaps: it has no class names. Make one with: edgecaps train")
        try:
            value = json.loads(text)
            check_format(value["format"], FORMAT, name)
            classes, framing = tuple(map(str, value["classes"])), Framing.from_json(value["framing"])
            smallest = max(int(value["smallest_side"]), 1) if value.get("smallest_side") else None
            threshold, frames = float(value["threshold"]), max(int(value.get("frames", 1)), 1)
            has_detector = bool(value.get("has_detector"))
            return cls(classes, value["head"], value["precision"], threshold, framing, smallest, frames, has_detector)
        except (ValueError, KeyError, TypeError) as error:
            raise BadModel(f"The metadata of {name} is damaged ({error}). Copy or export it again.") from error

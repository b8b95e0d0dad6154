"""The description that travels with every model, under the ONNX metadata key `edgecaps`."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference.model_file import BadModel
from edgecaps_runtime.system.files import check_format, read_json

FORMAT = 1
METADATA_KEY, DETECTOR_KEY = "edgecaps", "edgecaps.detector"
INPUT, SCORES, EMBEDDING = "crops", "scores", "embedding"
INK_LEVEL = 0.3  # of a mark's strongest contrast: its edge, both where a margin is measured and where it is applied
FRAMING_FILE, FRAMING_FORMAT = "framing.json", 1
UNSORTED = "_unsorted"  # the folder of collected crops that have no class yet
OVERVIEW = "_frame.jpg"  # the one picture among collected crops that is no crop


@dataclass(frozen=True)
class Framing:
    """How a detector's box becomes a crop that looks like the training images."""

    aspect: float | None = None  # the box grows to this width / height; None keeps its own shape
    margin: float = 1.0  # and then by this factor
    background: Literal["dark", "light"] | None = None  # set when the training images show marks on a plain ground

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Framing":
        aspect, margin, background = value["aspect"], float(value["margin"]), value["background"]
        if not (0.1 <= margin <= 10 and (aspect is None or 0.01 <= aspect <= 100)):
            raise ValueError("its framing is out of range")
        return cls(aspect, margin, background)


def read_framing(folder: Path) -> Framing | None:
    """How the crops in a folder were cut, if edgecaps cut them."""
    path = folder / FRAMING_FILE
    try:
        return Framing.from_json(read_json(path, FRAMING_FORMAT)) if path.exists() else None
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged ({error}). Mend or delete it.") from error


@dataclass(frozen=True)
class ModelInfo:
    classes: tuple[str, ...]
    head: str
    precision: str = "fp32"
    threshold: float = 0.0
    framing: Framing = field(default_factory=Framing)

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)}, ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str | None, name: object) -> "ModelInfo":
        if text is None:
            raise BadModel(f"{name} was not made by edgecaps: it has no class names. Make one with: edgecaps train")
        try:
            value = json.loads(text)
            check_format(value["format"], FORMAT, name)
            classes, framing = tuple(map(str, value["classes"])), Framing.from_json(value["framing"])
            return cls(classes, value["head"], value["precision"], float(value["threshold"]), framing)
        except (ValueError, KeyError, TypeError) as error:
            raise BadModel(f"The metadata of {name} is damaged ({error}). Copy or export it again.") from error

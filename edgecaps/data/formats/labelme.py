"""LabelMe's format, which has a JSON file beside each image."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edgecaps.data.dataset import class_name
from edgecaps.data.formats.boxes import Picture, around, in_fractions
from edgecaps.data.formats.finder import ImageFinder
from edgecaps.text import read_text
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import DamagedImage
from edgecaps_runtime.types import Box

MAX_MEGABYTES = 256  # A file may hold its image too.


def read_labelme(files: Sequence[Path], top: Path) -> list[Picture]:
    find = ImageFinder(top, top)
    pictures = []
    for file in files:
        try:
            content = json.loads(read_text(file, MAX_MEGABYTES))
            # People rename an image and its file together, which leaves `imagePath` out of date.
            written = Path(content["imagePath"].replace("\\", "/"))
            beside = filter(Path.is_file, [file.with_suffix(written.suffix), file.parent / written])
            image = next(beside, None) or find(file.with_suffix("").as_posix())
            size = content.get("imageWidth") or 0, content.get("imageHeight") or 0
            boxes = [(in_fractions(_box(shape), image, size), _label(shape)) for shape in content["shapes"]]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError, DamagedImage) as error:
            raise UserError(f"{file} cannot be read as LabelMe's ({error}). Open it there, and save it.") from error
        pictures.append(Picture(image, list(boxes)))
    return pictures


def _box(shape: dict[str, Any]) -> Box:
    points = shape["points"]
    kind = shape.get("shape_type")
    if kind in {"point", "points", "line"}:
        raise ValueError(f"a shape of the kind {kind} has no box")
    if kind == "circle":
        x, y = points[0]
        radius = math.dist(*points)
        return x - radius, y - radius, x + radius, y + radius
    return around(*zip(*points, strict=True))


def _label(shape: dict[str, Any]) -> str:
    if name := class_name(shape["label"]):
        return name
    raise ValueError("a shape has no label")

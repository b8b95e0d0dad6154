"""The JSON formats of Label Studio and Create ML, which are lists of images with their boxes or classes."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edgecaps.data.dataset import class_name
from edgecaps.data.formats.boxes import WHOLE_IMAGE, LabelledBox, Picture, around, in_fractions, turned
from edgecaps.data.formats.finder import ImageFinder
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import IMAGE_SUFFIXES, DamagedImage
from edgecaps_runtime.types import Box

log = logging.getLogger(__name__)


def read_tasks(path: Path, tasks: list[Any]) -> list[Picture]:
    """Returns a picture for each labelled task, which is Label Studio's word for one image's entry in the list."""
    find = ImageFinder(path)
    pictures = {}
    for number, task in enumerate(tasks, 1):
        try:
            image = find(next(value for value in task.get("data", task).values() if _is_image(value)))
            boxes = _boxes(task, image)
            if boxes is not None:
                pictures[image] = Picture(image, boxes)
        except (ValueError, KeyError, TypeError, AttributeError, StopIteration, DamagedImage) as error:
            raise UserError(
                f"Entry {number} of {path} is not an image with boxes or one class, as Label Studio or Create ML "
                f"write it ({str(error) or 'it names no image'}). Mend it, or export the labels as COCO."
            ) from error
    if unlabelled := sum(task.get("annotations") == [] for task in tasks if "data" in task):
        log.warning("%d images of %s were never labelled, and are left out.", unlabelled, path)
    if not any(image.is_file() for image in pictures):
        raise UserError(f"The images of {path} were not found. Put them beside it, or in a folder there.")
    return list(pictures.values())


def _is_image(value: object) -> bool:
    return isinstance(value, str) and any(part.lower().endswith(tuple(IMAGE_SUFFIXES)) for part in value.split("?"))


def _boxes(task: dict[str, Any], image: Path) -> list[LabelledBox] | None:
    """Returns None if nobody has labelled the image. If several people have, the last annotation is used."""
    if "data" in task:
        done = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
        if not done:
            return None
        values = [result | result["value"] for result in done[-1]["result"] if "value" in result]
    elif "annotations" in task:
        return [(_create_ml_box(note["coordinates"], image), class_name(note["label"])) for note in task["annotations"]]
    else:
        values = list(_flat_values(task))
    if shapes := [value for value in values if "choices" not in value and "text" not in value]:
        return [(_box(shape), _label(shape)) for shape in shapes]
    return [(WHOLE_IMAGE, _label(value)) for value in values]


def _flat_values(task: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yields the shapes and class choices of Label Studio's JSON-MIN, which keys each by its control in the form."""
    for name, value in task.items():
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            yield from value
        elif isinstance(value, dict):
            yield value
        elif name in {"choice", "choices", "label", "class"}:
            yield {"choices": [value]}


def _box(value: dict[str, Any]) -> Box:
    """Converts a shape to fractions. Label Studio measures in percent, and rotates a box about its top left corner."""
    if "points" in value:
        xs = [float(point[0]) / 100 for point in value["points"]]
        ys = [float(point[1]) / 100 for point in value["points"]]
        return around(xs, ys)
    x, y, width, height = (float(value[name]) / 100 for name in ("x", "y", "width", "height"))
    if not value.get("rotation"):
        return around([x, x + width], [y, y + height])
    aspect = float(value["original_width"]) / float(value["original_height"])
    undistorted = x * aspect, y, (x + width) * aspect, y + height
    x1, y1, x2, y2 = turned(undistorted, float(value["rotation"]), pivot=undistorted[:2])
    return x1 / aspect, y1, x2 / aspect, y2


def _label(value: dict[str, Any]) -> str:
    names = [name for key, own in value.items() if key.endswith(("labels", "choices")) for name in own]
    if len(names) != 1:
        raise ValueError(f"something in it has {len(names)} labels")
    return class_name(str(names[0]))


def _create_ml_box(coordinates: dict[str, Any], image: Path) -> Box:
    x, y, width, height = (float(coordinates[name]) for name in ("x", "y", "width", "height"))
    return in_fractions((x - width / 2, y - height / 2, x + width / 2, y + height / 2), image)

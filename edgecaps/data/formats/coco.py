"""COCO annotation files."""

from pathlib import Path
from typing import Any

from edgecaps.data.dataset import class_name
from edgecaps.data.formats.boxes import Picture, around, in_fractions, turned
from edgecaps.data.formats.finder import ImageFinder
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import DamagedImage
from edgecaps_runtime.types import Box


def read_coco(path: Path, content: Any) -> list[Picture]:
    """Returns the pictures of a parsed COCO file. Ids and numbers may be written as strings."""
    try:
        names = {_key(category["id"]): category.get("name") for category in content["categories"]}
        images = {_key(image["id"]): image for image in content["images"]}
        if len(images) < len(content["images"]):
            raise UserError(f"Two images of {path} have the same id. Give each its own.")
        find = _finder(path)
        pictures = {key: Picture(find(image["file_name"]), []) for key, image in images.items()}
        for number, note in enumerate(content["annotations"], 1):
            where = f"Annotation {number} of {path}"
            key = _key(note["image_id"])
            if key not in images:
                raise UserError(f"{where} is for the image {key}, which is not listed. List it, or delete this.")
            size = float(images[key].get("width") or 0), float(images[key].get("height") or 0)
            is_crowd = str(note.get("iscrowd")).lower() in {"1", "true"}
            label = None if is_crowd else _label(note, names, where)
            pictures[key].boxes.append((in_fractions(_box(note, where), pictures[key].path, size), label))
    except (ValueError, KeyError, TypeError, AttributeError, DamagedImage) as error:
        raise UserError(
            f"{path} is not a COCO file ({type(error).__name__}: {error}). "
            "It needs images with their sizes, annotations with a bbox, and categories."
        ) from error
    if not any(picture.path.is_file() for picture in pictures.values()):
        raise UserError(f"The images of {path} were not found. Put them beside it, or in a folder named images.")
    return list(pictures.values())


def _key(identity: object) -> str:
    return str(identity).strip().removesuffix(".0")


def _label(note: Any, names: dict[str, Any], where: str) -> str:
    key = _key(note["category_id"])
    label = class_name(str(names[key])) if isinstance(names.get(key), str | int) else ""
    if not label:
        raise UserError(f"{where} has the category {key}, which has no name. Give it one under categories.")
    return label


def _box(note: Any, where: str) -> Box:
    if note.get("bbox"):
        x, y, width, height = map(float, note["bbox"])
        degrees = float((note.get("attributes") or {}).get("rotation") or 0)  # CVAT writes this attribute.
        box = around([x, x + width], [y, y + height])
        return turned(box, degrees, (x + width / 2, y + height / 2)) if degrees else box
    outlines = note.get("segmentation")
    if not isinstance(outlines, list) or not outlines:
        raise UserError(f"{where} has no bbox and no outline. Give it one, or delete it.")
    values = [float(value) for outline in outlines for value in outline]
    return around(values[::2], values[1::2])


def _finder(path: Path) -> ImageFinder:
    split = path.stem.rpartition("_")[2]  # instances_val2017.json describes val2017/.
    here = path.absolute().parent
    of_split = [base / part for base in (here, here.parent) for part in (split, f"images/{split}")]
    folders = [base / part for base in (here, here.parent) for part in (split, f"images/{split}", "images", ".")]
    top = here.parent if here.name.lower() == "annotations" else here
    return ImageFinder(path, next(filter(Path.is_dir, of_split), top), *folders)

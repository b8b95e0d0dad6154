"""COCO annotation files."""

import json
from pathlib import Path

from edgecaps.data.dataset import class_name
from edgecaps.data.formats.boxes import Picture, checked_box
from edgecaps.text import read_text
from edgecaps_runtime.errors import UserError


def find_coco(folder: Path) -> Path | None:
    found = [*folder.glob("*coco*.json"), *folder.glob("annotations.json"), *folder.glob("annotations/instances*.json")]
    if len(set(found)) > 1:
        raise UserError(f"{folder} has several COCO files. Name the one that you mean, such as {min(found)}.")
    return found[0] if found else None


def read_coco(path: Path) -> list[Picture]:
    try:
        content = json.loads(read_text(path, 2048))
        names = {category["id"]: class_name(str(category["name"])) for category in content["categories"]}
        images = {image["id"]: image for image in content["images"]}
        files = {key: image["file_name"].replace("\\", "/") for key, image in images.items()}
        root = _image_folder(path, list(files.values())[:20])
        pictures = {key: Picture(root / file, []) for key, file in files.items()}
        for note in content["annotations"]:
            x, y, width, height = note["bbox"]
            image = images[note["image_id"]]
            sides = (image["width"], image["height"]) * 2
            box = checked_box(edge / side for edge, side in zip((x, y, x + width, y + height), sides, strict=True))
            pictures[note["image_id"]].boxes.append((box, None if note.get("iscrowd") else names[note["category_id"]]))
    except (ValueError, KeyError, TypeError, AttributeError, ZeroDivisionError) as error:
        raise UserError(
            f"{path} is not a COCO file ({type(error).__name__}: {error}). "
            "It needs images with their sizes, annotations with a bbox, and categories."
        ) from error
    return list(pictures.values())


def _image_folder(path: Path, files: list[str]) -> Path:
    split, here = path.stem.rpartition("_")[2], path.absolute().parent  # instances_val2017.json is for val2017/
    for root in (base / part for base in (here, here.parent) for part in (split, f"images/{split}", "images", ".")):
        if any((root / file).is_file() for file in files):
            return root
    raise UserError(f"The images of {path} were not found. Put them beside it, or in a folder named images.")

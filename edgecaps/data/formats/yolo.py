"""YOLO data sets: Ultralytics' data.yaml, Darknet's obj.data, or images with a text file each."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from edgecaps.data.dataset import SPLITS, Purpose, choose_split, class_name
from edgecaps.data.formats.boxes import Picture, around, checked_box
from edgecaps.data.formats.finder import ImageFinder
from edgecaps.data.formats.folders import images_under, split_path
from edgecaps.text import read_text
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.imaging.images import IMAGE_SUFFIXES, is_image
from edgecaps_runtime.types import Box

log = logging.getLogger(__name__)

_NAME_LISTS = "classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt"
_LABEL_FOLDERS = "labels", "Labels", "annotations"


class _Split(NamedTuple):
    names: dict[int, Any]
    images: list[Path]
    has_keypoints: bool = False


def find_description(folder: Path) -> Path | None:
    usual = [folder / name for name in ("data.yaml", "data.yml", "dataset.yaml", "obj.data")]
    others = (file for file in sorted(folder.glob("[!.]*.y*ml")) if "names" in read_text(file, 16))
    return next(filter(Path.is_file, usual), None) or next(others, None)


def is_undescribed(folder: Path) -> bool:
    """A set without data.yaml has images/ and labels/, or text files among the images, as Darknet and LabelImg do."""
    if (folder / "images").is_dir() and any((folder / "labels").rglob("*.txt")):
        return True
    return any(image.with_suffix(".txt").is_file() for image in folder.glob("*") if is_image(image))


def read_yolo(path: Path, purpose: Purpose) -> list[Picture]:
    names, images, has_keypoints = _undescribed(path, purpose) if path.is_dir() else _described(path, purpose)
    if unnamed := [number for number, name in names.items() if not (isinstance(name, str) and name.strip())]:
        raise UserError(f"Class {unnamed[0]} of {path} has no name. Give it one.")
    files = [_label_file(image) for image in images]
    if images and not any(files):
        raise UserError(f"No image of {path} has labels. Those of images/NAME.jpg belong in labels/NAME.txt.")
    _warn_of_strays(set(filter(None, files)))
    return [
        Picture(image, list(_boxes(file, names, has_keypoints)) if file else [])
        for image, file in zip(images, files, strict=True)
    ]


def _undescribed(folder: Path, purpose: Purpose) -> _Split:
    top = folder / "images" if (folder / "images").is_dir() else folder
    part = split_path(top, purpose)
    lists = (parent / name for parent in (folder, folder / "labels", folder.parent) for name in _NAME_LISTS)
    listed = next(filter(Path.is_file, lists), None)
    names = _listed_names(listed) if listed else {}
    return _Split(names, list(images_under(part)) if part else [])


def _listed_names(file: Path) -> dict[int, str]:
    return dict(enumerate(read_text(file, 16).strip().splitlines()))


def _described(path: Path, purpose: Purpose) -> _Split:
    try:
        description = _description(path)
        root = str(description.get("path", "")).replace("\\", "/")
        names = _described_names(description, path, root)
        splits = [key for key, value in description.items() if key.lower() in SPLITS and value not in ("", "null", "~")]
        # Roboflow lists all three splits, even those that it did not export.
        splits = [key for key in splits if SPLITS[key.lower()] == "train" or _exists(description[key], path, root)]
        split = choose_split(splits, purpose, path)
        entries = description[split] if split else []
        entries = entries if isinstance(entries, list) else [entries]
        sources = [_locate(entry, path, root) for entry in entries]
    except (yaml.YAMLError, KeyError, TypeError, AttributeError, ValueError) as error:
        problem = " ".join(str(error).split())
        raise UserError(f"{path} is not a YOLO description ({problem}). It needs `names` and `train`.") from error
    return _Split(names, [image for source in sources for image in _images(source, path)], "kpt_shape" in description)


def _described_names(description: dict[str, Any], path: Path, root: str) -> dict[int, Any]:
    names = description.get("names")
    if not names:
        return {number: str(number) for number in range(min(int(description["nc"]), 10**5))}
    if isinstance(names, str):
        return _listed_names(_locate(names, path, root))
    return dict(enumerate(names)) if isinstance(names, list) else {int(number): names[number] for number in names}


def _description(path: Path) -> dict[str, Any]:
    text = read_text(path, 16)
    if path.suffix == ".data":
        settings = (line.partition("=") for line in text.splitlines())
        return {key.strip(): value.strip() for key, _, value in settings}
    return dict(yaml.load(text, yaml.BaseLoader))  # Values stay text, or a class named `no` would become False.


def _exists(entry: Any, description: Path, root: str) -> bool:
    try:
        return isinstance(entry, list) or bool(_locate(entry, description, root))
    except UserError as error:
        log.warning("%s That split is left out.", error)
        return False


def _locate(entry: str, description: Path, root: str) -> Path:
    """An entry often comes from another machine, so its leading parts are dropped until the rest exists here."""
    parts = entry.replace("\\", "/").rstrip("/").split("/")
    tails = [parts[first:] for first in range(len(parts)) if first == 0 or parts[first:] != ["images"]]
    folder = description.parent
    for path in folder / root / "/".join(parts), *(folder.joinpath(*tail) for tail in tails):
        if path.exists():
            return path
    raise UserError(f"{description} names {entry}, which does not exist. Write it relative to that file.")


def _images(source: Path, description: Path) -> list[Path]:
    if source.is_dir():
        return list(images_under(source))
    find = ImageFinder(source, description.parent, source.parent)
    return [find(line) for line in read_text(source, 1024).splitlines() if line.strip()]


def _label_file(image: Path) -> Path | None:
    before, found, after = image.absolute().as_posix().rpartition("/images/")
    in_label_folders = [Path(before, folder, after) for folder in _LABEL_FOLDERS] if found else []
    files = (path.with_suffix(".txt") for path in [*in_label_folders, image])
    return next(filter(Path.is_file, files), None)


def _warn_of_strays(used: set[Path]) -> None:
    folders = {file.parent for file in used}
    unused = {file for folder in folders for file in folder.glob("[!.]*.txt")} - used
    if strays := sorted(str(file) for file in unused if _is_stray(file)):
        log.warning("These labels have no image of their name, and were left out: %s.", some(strays))


def _is_stray(file: Path) -> bool:
    """When lists such as train.txt divide one folder, the other splits' label files are unused but do have images."""
    if file.name in _NAME_LISTS or file.name.startswith("README"):
        return False
    before, found, after = file.as_posix().rpartition("/labels/")
    image = Path(before, "images", after) if found else file
    return not any(image.with_suffix(ending).is_file() for ending in IMAGE_SUFFIXES)


def _boxes(file: Path, names: dict[int, str], has_keypoints: bool) -> Iterator[tuple[Box, str]]:
    for number, line in enumerate(read_text(file, 64).splitlines(), 1):
        if not line.strip():
            continue
        try:
            kind, *values = map(float, line.split())
            box = _box(values, has_keypoints)
            if max(box) > 2 or kind % 1 or kind < 0:
                raise ValueError
            yield box, class_name(names[int(kind)] if names else str(int(kind)))
        except (ValueError, KeyError, OverflowError):
            raise UserError(
                f"Line {number} of {file} is not a YOLO box. Write: CLASS X Y WIDTH HEIGHT, with a listed class's "
                "number and fractions of the image. Rows with keypoints need kpt_shape in a data.yaml."
            ) from None


def _box(values: list[float], has_keypoints: bool) -> Box:
    """Returns the box in a row's values, which describe a box or a polygon. A confidence and a track id may follow."""
    ends_in_id = bool(values) and values[-1] >= 1 and not values[-1] % 1
    # Keypoints that were not declared follow the box as x, y and a visibility of 0, 1 or 2.
    shows_visibility = len(values) % 3 == 1 and 2 in values[6:-1] + values[6:7] and set(values[6::3]) <= {0, 1, 2}
    if has_keypoints or shows_visibility or len(values) < 6 or (len(values) == 6 and ends_in_id):
        x, y, width, height = values[:4]
        if min(width, height) < 0:
            raise ValueError
        return checked_box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    outline = values[:8] if len(values) == 10 and ends_in_id else values[: len(values) // 2 * 2]
    return around(outline[::2], outline[1::2])

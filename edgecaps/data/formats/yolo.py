"""YOLO data sets: a data.yaml, or images/ and labels/ side by side."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from edgecaps.data.dataset import SPLITS, Purpose, choose_split, class_name
from edgecaps.data.formats.boxes import Picture, checked_box
from edgecaps.data.formats.folders import images_under, split_folders
from edgecaps.text import read_text
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.types import Box


def find_yolo(folder: Path) -> Path | None:
    """The description in a folder, or the folder itself if it is a YOLO set without one."""
    described = [folder / name for name in ("data.yaml", "data.yml", "dataset.yaml") if (folder / name).is_file()]
    has_labels = (folder / "images").is_dir() and any((folder / "labels").rglob("*.txt"))
    return described[0] if described else folder if has_labels else None


def read_yolo(path: Path, purpose: Purpose) -> list[Picture]:
    names, images = _undescribed(path, purpose) if path.is_dir() else _described(path, purpose)
    if unnamed := [number for number, name in names.items() if not (isinstance(name, str) and name.strip())]:
        raise UserError(f"Class {unnamed[0]} of {path} has no name. Give it one.")
    return [Picture(image, list(_boxes(_label_file(image), names))) for image in images]


def _undescribed(folder: Path, purpose: Purpose) -> tuple[dict[int, str], list[Path]]:
    listed = [file for file in (folder / "classes.txt", folder / "labels" / "classes.txt") if file.exists()]
    names = dict(enumerate(read_text(listed[0], 16).strip().splitlines())) if listed else {}
    splits = split_folders(folder / "images")
    split = choose_split(splits, purpose, folder) if splits else None if purpose == "val" else "."
    return names, list(images_under(folder / "images" / split)) if split else []


def _described(path: Path, purpose: Purpose) -> tuple[dict[int, str], list[Path]]:
    try:
        # Every value stays text, or a class named `no` would become False.
        description: dict[str, Any] = yaml.load(read_text(path, 16), yaml.BaseLoader)
        listed = description["names"]
        names = dict(enumerate(listed)) if isinstance(listed, list) else {int(n): name for n, name in listed.items()}
        splits = [key for key, value in description.items() if key.lower() in SPLITS and value not in ("", "null", "~")]
        split = choose_split(splits, purpose, path)
        entries = [] if not split else description[split]
        root = str(description.get("path", "")).replace("\\", "/")
        places = [_locate(entry, path, root) for entry in (entries if isinstance(entries, list) else [entries])]
    except (yaml.YAMLError, KeyError, TypeError, AttributeError, ValueError) as error:
        problem = " ".join(str(error).split())
        raise UserError(f"{path} is not a YOLO description ({problem}). It needs `names` and `train`.") from error
    return names, [image for place in places for image in _images(place)]


def _locate(entry: str, description: Path, root: str) -> Path:
    """`path` is often another machine's, and some exporters write ../train for what lies beside the file."""
    entry, folder = entry.replace("\\", "/"), description.parent
    for candidate in folder / root / entry, folder / entry, folder / entry.removeprefix("../"):
        if candidate.exists():
            return candidate
    raise UserError(f"{description} names {entry}, which does not exist. Write it relative to that file.")


def _images(place: Path) -> list[Path]:
    if place.is_dir():
        return list(images_under(place))
    return [
        place.parent / line.strip().replace("\\", "/") for line in read_text(place, 1024).splitlines() if line.strip()
    ]


def _label_file(image: Path) -> Path:
    before, found, after = image.absolute().as_posix().rpartition("/images/")
    return (Path(f"{before}/labels/{after}") if found else image).with_suffix(".txt")


def _boxes(file: Path, names: dict[int, str]) -> Iterator[tuple[Box, str]]:
    for number, line in enumerate(read_text(file, 64).splitlines() if file.exists() else [], 1):
        if not line.strip():
            continue
        try:
            kind, *values = map(float, line.split())
            if len(values) in (4, 5):  # a fifth is a confidence
                x, y, width, height = values[:4]
                box = checked_box((x - width / 2, y - height / 2, x + width / 2, y + height / 2))
            else:  # an outline
                box = checked_box((min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])))
            if max(box) > 2 or len(values) < 4:
                raise ValueError
            yield box, class_name(names[int(kind)] if names else str(int(kind)))
        except (ValueError, KeyError, OverflowError):
            raise UserError(
                f"Line {number} of {file} is not a YOLO box. "
                "Write: CLASS X Y WIDTH HEIGHT, with a listed class's number and fractions of the image."
            ) from None

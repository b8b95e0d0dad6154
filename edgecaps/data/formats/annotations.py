"""Discovery of the files that hold a folder's labels. No file that looks like labels is silently skipped."""

import json
import re
from pathlib import Path

from edgecaps.data.dataset import SPLITS, Purpose, of_split
from edgecaps.data.formats import yolo
from edgecaps.data.formats.boxes import Picture
from edgecaps.data.formats.coco import read_coco
from edgecaps.data.formats.csv import CsvFile
from edgecaps.data.formats.folders import files_under, split_folders, split_path, subfolders
from edgecaps.data.formats.labelme import read_labelme
from edgecaps.data.formats.tasks import read_tasks
from edgecaps.data.formats.xml import read_cvat, read_voc
from edgecaps.text import read_text
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.formats.guesses import GUESSES_FILE
from edgecaps_runtime.imaging.images import IMAGE_SUFFIXES, is_image, is_junk

Annotations = list[Picture] | CsvFile  # the latter only if it has no boxes

FORMS = "Export them as YOLO, COCO, Pascal VOC or CSV."
TABLES = {".csv", ".tsv", ".txt"}
_NAMES_AN_IMAGE = re.compile("|".join(rf"\{ending}\b" for ending in IMAGE_SUFFIXES), re.IGNORECASE)
_MASKS = re.compile(r"(?i)masks?|segmentation\w*|annotations?|labels?")
_HOLDS_BOXES = re.compile(r'<bndbox|"(shapes|bbox)"|\A\s*\d+( +[01](\.\d+)?){4}\s')  # Pascal VOC, LabelMe or YOLO
_MENTIONS_BOXES = re.compile(r"(?i)bbox|bndbox|x_?min|rectangle|xtl|\bx1\b")
_FOLDERS_OF_IMAGES = {"images", "image", "img", "imgs", "jpegimages", "data", "export"}


def find_annotations(path: Path, purpose: Purpose) -> Annotations | None:
    """Returns the annotations for `purpose`, or None if `path` has no label files, as with class folders."""
    if path.is_file():
        return _from_file(path, purpose)
    if description := yolo.find_description(path):
        return yolo.read_yolo(description, purpose)
    if yolo.is_undescribed(path):
        return yolo.read_yolo(path, purpose)
    files = _label_files(path)
    if files and not _has_class_folders(path, files):
        return _from_files(files, path, purpose)
    if split_folders(path):
        part = split_path(path, purpose)
        return find_annotations(part, "train") if part else []
    names = [part.name for part in subfolders(path)]
    masks = list(filter(_MASKS.fullmatch, names))
    if masks and any(name.lower() in _FOLDERS_OF_IMAGES for name in names):
        raise _unreadable(path / masks[0])
    # A lone subfolder is searched too, as when VOCdevkit/ holds VOC2012/.
    return find_annotations(path / names[0], purpose) if len(names) == 1 else None


def _from_file(path: Path, purpose: Purpose) -> Annotations | None:
    suffix = path.suffix.lower()
    if suffix in {".yaml", ".yml", ".data"}:
        return yolo.read_yolo(path, purpose)
    if suffix in TABLES:
        table = CsvFile(path, purpose)
        return table.pictures() if table.has_boxes else table
    if suffix == ".xml" and "<annotations" in read_text(path, 1024)[:1000]:
        return of_split(read_cvat(path), purpose, path)
    if suffix not in {".xml", ".json"}:
        return None
    if purpose == "val":
        return []
    if suffix == ".xml":
        folder = path.absolute().parent
        return read_voc([path], folder.parent if _is_label_folder(folder) else path.parent)
    try:
        content = json.loads(read_text(path, 2048))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON ({error}). Mend it, or export it again.") from error
    if isinstance(content, dict) and "shapes" in content:
        return read_labelme([path], path.parent)
    return read_tasks(path, content) if isinstance(content, list) else read_coco(path, content)


def _from_files(files: list[Path], folder: Path, purpose: Purpose) -> Annotations | None:
    if labelme := [file for file in files if file.suffix.lower() == ".json" and _is_labelme(file)]:
        return read_labelme(of_split(_file_splits(labelme, folder), purpose, folder), folder)
    voc = [file for file in files if file.suffix.lower() == ".xml"]
    if len(voc) > 1 or (voc and _is_label_folder(voc[0].parent)):
        return read_voc(of_split(_file_splits(voc, folder), purpose, folder), folder)
    kept = [file for file in files if not file.name.startswith(("captions_", "person_keypoints_"))]
    if len(kept) == 1:
        if kept[0].suffix.lower() not in {".json", ".xml", *TABLES}:
            raise _unreadable(kept[0])
        return _from_file(kept[0], purpose)
    by_split = {_split_of(file): [file] for file in kept}
    if "" not in by_split and len(by_split) == len(kept):
        wanted = of_split(by_split, purpose, folder)
        return _from_file(wanted[0], "train") if wanted else []
    raise UserError(
        f"{folder} has several files of labels, such as {files[0]} and {files[-1]}. Name the one that you mean; "
        f"a file for each image is read only as YOLO, Pascal VOC or LabelMe. {FORMS}"
    )


def _unreadable(file: Path) -> UserError:
    return UserError(f"{file} holds labels in a form that edgecaps does not read. {FORMS}")


def _split_of(file: Path) -> str:
    return next((word for word in re.findall("[a-z]+", file.stem.lower()) if word in SPLITS), "")


def _file_splits(files: list[Path], folder: Path) -> dict[str, list[Path]]:
    """Groups a file for each image into splits, by lists such as ImageSets/Main/train.txt or else by folder."""
    lists = [file for file in sorted(folder.glob("ImageSets/Main/*.txt")) if file.stem.lower() in SPLITS]
    splits: dict[str, list[Path]] = {}
    for listed in lists:
        stems = {Path(line.strip()).name for line in read_text(listed, 1024).splitlines()}
        splits[listed.stem] = [file for file in files if file.stem in stems]
    if not lists:
        for file in files:
            splits.setdefault(file.parent.name, []).append(file)
    return splits


def _label_files(folder: Path) -> list[Path]:
    """Looks beside the images, in a label folder and in class folders. The caller searches split folders later."""
    own = [file for file in sorted(folder.iterdir()) if file.is_file() and not is_junk(file.name)]
    images = {file.stem for file in own if is_image(file)}
    files = [file for file in own if _looks_like_labels(file, images)]
    parts = subfolders(folder)
    for part in parts:
        is_nested_set = len(parts) == 1 and part.name.lower() not in _FOLDERS_OF_IMAGES
        if _is_label_folder(part):
            files += [file for file in files_under(part) if not is_image(file)]
        elif part.name.lower() not in SPLITS and not is_nested_set:
            beside = [file for ending in ("xml", "json", "txt") for file in sorted(part.glob(f"[!.]*.{ending}"))]
            files += [file for file in beside if _HOLDS_BOXES.search(_beginning(file) + "\n")]
    return files


def _is_labelme(file: Path) -> bool:
    return all(key in _beginning(file) for key in ('"shapes"', '"imagePath"'))


def _is_label_folder(folder: Path) -> bool:
    return re.fullmatch(r"ann(otations?|ots?|s)?|labels?|xmls?", folder.name.lower()) is not None


def _looks_like_labels(file: Path, images: set[str]) -> bool:
    suffix = file.suffix.lower()
    if file.name == GUESSES_FILE:
        return False
    if suffix in {".tfrecord", ".record"}:
        return True
    if suffix not in {".json", ".jsonl", ".ndjson", ".xml", *TABLES} or file.name.lower().startswith("readme"):
        return False
    return file.stem in images or "annotation" in file.name.lower() or bool(_NAMES_AN_IMAGE.search(_beginning(file)))


def _beginning(file: Path) -> str:
    """Returns the start of a file, decoded well enough to search for ASCII words whatever the encoding is."""
    with file.open("rb") as content:
        return content.read(2**24).replace(b"\0", b"").decode("latin-1")


def _has_class_folders(folder: Path, files: list[Path]) -> bool:
    """Class folders give the classes, so the label `files` beside them can be ignored unless they have boxes."""
    names = {part.name.lower() for part in subfolders(folder) if not _is_label_folder(part)} - _FOLDERS_OF_IMAGES
    splits = split_folders(folder)
    is_sorted = any(len(subfolders(folder / split)) > 1 for split in splits) if splits else len(names) > 1
    return is_sorted and all(file.parent == folder and not _MENTIONS_BOXES.search(_beginning(file)) for file in files)

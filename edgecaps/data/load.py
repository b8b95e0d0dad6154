"""Loading of the data set that a DATA argument names."""

import logging
import unicodedata
from dataclasses import replace
from pathlib import Path

from edgecaps.data.dataset import Dataset, Purpose, Sample, classes_of
from edgecaps.data.footage.clips import is_footage, open_footage
from edgecaps.data.formats.annotations import find_annotations
from edgecaps.data.formats.boxes import Picture, cut_boxes
from edgecaps.data.formats.csv import CsvFile
from edgecaps.data.formats.folders import read_folder, split_folders, split_path
from edgecaps.data.formats.named import NAMED, read_idx, read_mat
from edgecaps.data.formats.npz import read_npz
from edgecaps.data.storage import unpacked
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.crop_files import read_framing
from edgecaps_runtime.imaging.framing import Framing

log = logging.getLogger(__name__)

FORMS = (
    "Data is a folder of class folders, a CSV of paths and labels, an .npz, SVHN's .mat, an IDX images file, "
    "a labelling tool's export (YOLO, COCO, Pascal VOC), video with MOTChallenge truth, "
    f"or one of the names {', '.join(NAMED)}."
)
FOOTAGE_FRAMING = Framing(aspect=1.0)  # A square crop keeps the object's shape. `collect` has the same default.
TAUGHT_FILE = "teacher.json"  # marks a folder of crops that `teach` has cut and labelled


def load_data(
    data: str | Path,
    purpose: Purpose,
    *,
    labelled: bool = True,
    background: str | None = None,
    last: int | None = None,
    framing: Framing = FOOTAGE_FRAMING,
    frames: int = 1,
    links: bool = True,
) -> Dataset:
    """Loads the part of `data` that serves `purpose`. Only "val" may be empty, since most data has no such part.

    The last four arguments apply to footage. Reading stops before the frame `last`. `framing` and `frames` say how
    boxes become crops. With `links`, boxes that have no ids are linked into tracks.
    """
    path = Path(data)
    if footage := find_footage(path, purpose):
        has_no_part = purpose == "val" and footage == path
        samples = [] if has_no_part else _cut(footage, framing, frames, last, background, links)
    elif last and purpose != "val":
        raise UserError(f"--last counts the frames of video with truth, and {data} is none. Leave it out.")
    elif is_named(data):
        samples = [] if purpose == "val" else NAMED[str(data)](purpose)
    else:
        path = _opened(path)
        samples = _read(path, purpose, background)
    if not samples and purpose != "val":
        raise UserError(f"{data} holds no images. {FORMS}")
    known_framing = framing if footage else None
    if not footage and path.is_dir():
        known_framing = read_framing(path)
    is_taught = (path / TAUGHT_FILE).is_file()
    dataset = Dataset(str(data), samples, known_framing, is_footage=bool(footage), is_taught=is_taught)
    return _labelled(dataset) if labelled and samples else dataset


def is_named(data: str | Path) -> bool:
    """A folder wins over the built-in data set of its name, unless it is empty or a run folder (`--out digits`)."""
    if str(data) not in NAMED:
        return False
    path = Path(data)
    if path.is_dir():
        return (path / "run.json").exists() or not any(path.iterdir())
    return not path.exists()


def find_footage(path: Path, purpose: Purpose) -> Path | None:
    """Returns `path` or its split for `purpose` if that is footage, and otherwise None."""
    if any(is_footage(path / split) for split in split_folders(path)):
        return split_path(path, purpose)
    return path if is_footage(path) else None


def _cut(
    footage: Path, framing: Framing, frames: int, last: int | None, background: str | None, links: bool
) -> list[Sample]:
    from edgecaps.data.footage.crops import cut_footage  # No other kind of data needs OpenCV.

    samples = cut_footage(open_footage(footage), framing, frames, last, background, links=links)
    if not samples:
        raise UserError(f"The truth of {footage} has no box within its frames. Check that it is this video's.")
    return samples


def find_pictures(path: Path, purpose: Purpose) -> list[Picture] | None:
    """Returns the pictures for `purpose`, or None if `path` is not a set of pictures with boxes."""
    found = find_annotations(_opened(path), purpose)
    return None if isinstance(found, CsvFile) else found


def _opened(path: Path) -> Path:
    return unpacked(path) if path.suffix.lower() == ".zip" and path.is_file() else path


def _read(path: Path, purpose: Purpose, background: str | None) -> list[Sample]:
    if not path.exists():
        raise UserError(f"{path} does not exist. {FORMS}")
    found = find_annotations(path, purpose)
    if isinstance(found, CsvFile):
        return found.samples()
    if found is not None:
        return cut_boxes(found, background)
    part = split_path(path, purpose)
    return _read_crops(part, background) if part else []


def _read_crops(path: Path, background: str | None) -> list[Sample]:
    if background:
        raise UserError(f"--background cuts crops from pictures with boxes, and {path} has none. Leave it out.")
    if path.is_dir():
        return read_folder(path)
    if path.suffix.lower() == ".npz":
        return read_npz(path)
    if path.suffix.lower() == ".mat":
        return read_mat(path)
    if path.suffix == ".idx" or "idx3" in path.name:
        return read_idx(path)
    raise UserError(f"{path} is not a kind of data that edgecaps reads. {FORMS}")


def _labelled(dataset: Dataset) -> Dataset:
    samples = [sample for sample in dataset.samples if sample.label is not None]
    if not samples:
        raise UserError(
            f"The images of {dataset.name} have no labels. Sort them into a folder for each class, "
            "or give a file that has labels."
        )
    spellings: dict[str, str] = {}
    for name in classes_of(sample.label for sample in samples):
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        other = spellings.setdefault(plain, name)
        if len(plain) > 1 and other != name:
            log.warning("%s has the classes %s and %s. If they are one, spell them alike.", dataset.name, other, name)
    left_out = len(dataset.samples) - len(samples)
    if left_out and not dataset.is_taught:  # `teach` has said so.
        log.warning("%d images of %s are in no class folder and were left out.", left_out, dataset.name)
    return replace(dataset, samples=samples)

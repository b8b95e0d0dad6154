"""From what a user types as DATA to a data set."""

import logging
from dataclasses import replace
from pathlib import Path

from edgecaps.data.dataset import Dataset, Purpose, Sample, choose_split
from edgecaps.data.footage.clips import is_footage, open_footage
from edgecaps.data.formats.boxes import Picture, cut_boxes
from edgecaps.data.formats.coco import find_coco, read_coco
from edgecaps.data.formats.folders import read_folder, split_folders
from edgecaps.data.formats.idx import is_idx, read_idx
from edgecaps.data.formats.mat import read_mat
from edgecaps.data.formats.named import NAMED
from edgecaps.data.formats.npz import read_npz
from edgecaps.data.formats.table import read_table
from edgecaps.data.formats.yolo import find_yolo, read_yolo
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference.metadata import Framing, read_framing

log = logging.getLogger(__name__)

FORMS = (
    "Data is a folder of class folders, a CSV of paths and labels, an .npz, SVHN's .mat, an IDX images file, "
    f"a YOLO or COCO set, video with MOTChallenge truth, or one of the names {', '.join(NAMED)}."
)
FOOTAGE_FRAMING = Framing(aspect=1.0)  # as `collect` frames by default: a square keeps the object's shape


def load_data(
    data: str | Path,
    purpose: Purpose,
    *,
    labelled: bool = True,
    background: str | None = None,
    last: int | None = None,
    framing: Framing = FOOTAGE_FRAMING,
) -> Dataset:
    """The part of `data` that serves `purpose`. Only for "val" may it be empty: most data has no such part.

    `last` and `framing` are for footage: the frame before which it ends, and how its boxes become crops.
    """
    path = Path(data)
    if footage := find_footage(path, purpose):
        samples = [] if purpose == "val" and footage == path else _cut(footage, framing, last, background)
    elif last and purpose != "val":
        raise UserError(f"--last counts the frames of video with truth, and {data} is none. Leave it out.")
    elif str(data) in NAMED and not path.exists():
        samples = [] if purpose == "val" else NAMED[str(data)](purpose)
    else:
        samples = _read(path, purpose, background)
    if not samples and purpose != "val":
        raise UserError(f"{data} holds no images. {FORMS}")
    dataset = Dataset(str(data), samples, framing if footage else read_framing(path) if path.is_dir() else None)
    return _labelled(dataset) if labelled and samples else dataset


def find_footage(path: Path, purpose: Purpose) -> Path | None:
    """`path` or its split for `purpose`, if that is video with truth."""
    splits = split_folders(path) if path.is_dir() else []
    if any(is_footage(path / split) for split in splits):
        split = choose_split(splits, purpose, path)
        return path / split if split else None
    return path if is_footage(path) else None


def _cut(footage: Path, framing: Framing, last: int | None, background: str | None) -> list[Sample]:
    from edgecaps.data.footage.crops import cut_footage  # no other data needs OpenCV

    with open_footage(footage) as clips:
        samples = cut_footage(clips, framing, last, background)
    if not samples:
        raise UserError(f"The truth of {footage} has no box within its frames. Check that it is this video's.")
    return samples


def find_pictures(path: Path, purpose: Purpose) -> list[Picture] | None:
    """Those for `purpose`, if `path` is a set of pictures with boxes."""
    suffix = path.suffix.lower()
    if yolo := find_yolo(path) if path.is_dir() else path if suffix in {".yaml", ".yml"} else None:
        return read_yolo(yolo, purpose)
    part = _part(path, purpose)
    coco = part and (find_coco(part) if part.is_dir() else part if suffix == ".json" else None)
    return read_coco(coco) if coco else None


def _part(path: Path, purpose: Purpose) -> Path | None:
    """Data without splits has no part for validation."""
    if path.is_dir() and (splits := split_folders(path)):
        split = choose_split(splits, purpose, path)
        return path / split if split else None
    return None if purpose == "val" else path


def _read(path: Path, purpose: Purpose, background: str | None) -> list[Sample]:
    if not path.exists():
        raise UserError(f"{path} does not exist. {FORMS}")
    if (pictures := find_pictures(path, purpose)) is not None:
        return cut_boxes(pictures, background)
    if path.suffix.lower() in {".csv", ".tsv", ".txt"} and path.is_file():
        return read_table(path, purpose)
    return _read_crops(part, background) if (part := _part(path, purpose)) else []


def _read_crops(path: Path, background: str | None) -> list[Sample]:
    suffix = path.suffix.lower()
    if background:
        raise UserError(f"--background cuts crops from pictures with boxes, and {path} has none. Leave it out.")
    if path.is_dir():
        return read_folder(path)
    if reader := {".npz": read_npz, ".mat": read_mat}.get(suffix, read_idx if is_idx(path) else None):
        return reader(path)
    raise UserError(f"{path} is not a kind of data that edgecaps reads. {FORMS}")


def _labelled(dataset: Dataset) -> Dataset:
    samples = [sample for sample in dataset.samples if sample.label is not None]
    if not samples:
        raise UserError(
            f"The images of {dataset.name} have no labels. Sort them into a folder for each class, "
            "or give a file that has labels."
        )
    if left_out := len(dataset.samples) - len(samples):
        log.warning("%d images of %s are in no class folder and were left out.", left_out, dataset.name)
    return replace(dataset, samples=samples)

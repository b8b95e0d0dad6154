"""A data set: labelled images that are decoded only when they are needed."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.imaging.images import natural_order
from edgecaps_runtime.types import Array

Purpose = Literal["train", "val", "test"]

MAX_IMAGES = 10_000_000
SPLITS: dict[str, Purpose] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\0\u200b\ufeff]")  # a terminal's colours, padding, stray marks
_PREFERENCE: dict[Purpose, tuple[Purpose, ...]] = {"train": ("train",), "val": ("val",), "test": ("test", "val")}


class Sample(NamedTuple):
    read: Callable[[], Array]
    name: str
    label: str | None
    group: str | None = None  # a group stays on one side of a split, and its errors are not taken as independent
    is_guess: bool = False  # A model gave it its label, and no person has checked that.


@dataclass(frozen=True)
class Dataset:
    name: str
    samples: list[Sample]
    framing: Framing | None = None  # known when edgecaps cut the crops
    is_footage: bool = False
    is_taught: bool = False  # Its crops were cut by `teach`.


def class_name(text: str) -> str:
    """One spelling for names that look the same: macOS stores an accent apart from its letter."""
    text = text.encode(errors="surrogateescape").decode(errors="backslashreplace")  # a folder's name may be any bytes
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text).strip())


def classes_of(labels: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(sorted({label for label in labels if label is not None}, key=natural_order))


def group_numbers(samples: Sequence[Sample]) -> Array:
    """A sample without a group is one by itself."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(sample.group or index, len(numbers)) for index, sample in enumerate(samples)])


def choose_split(names: Collection[str], purpose: Purpose, data: object) -> str | None:
    """Which of a data set's splits serves a purpose. Only validation data may be absent."""
    for wanted in _PREFERENCE[purpose]:
        for name in names:
            if SPLITS.get(name.lower()) == wanted:
                return name
    if purpose == "val":
        return None
    found = f"only {', '.join(sorted(names))}" if names else "nor any other"
    raise UserError(f"{data} has no {purpose} split, {found}. Name the part that you mean.")

"""A data set: labelled images that are decoded only when they are needed."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.imaging.images import natural_order
from edgecaps_runtime.types import Array

Item = TypeVar("Item")
Purpose = Literal["train", "val", "test"]

SPLITS: dict[str, Purpose] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# Terminal colour codes, NUL padding, zero-width spaces and byte order marks.
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\0\u200b\ufeff]")
_PREFERENCE: dict[Purpose, tuple[Purpose, ...]] = {"train": ("train",), "val": ("val",), "test": ("test", "val")}


class Sample(NamedTuple):
    read: Callable[[], Array]
    name: str
    label: str | None
    group: str | None = None  # A group stays on one side of a split, and its errors do not count as independent.
    is_guess: bool = False  # a pseudo-label, which no person has checked


@dataclass(frozen=True)
class Dataset:
    name: str
    samples: list[Sample]
    framing: Framing | None = None  # known only if edgecaps cut the crops
    is_footage: bool = False
    is_taught: bool = False  # `teach` cut the crops.


def class_name(text: str) -> str:
    """Makes names that look the same equal. For example, macOS stores an accent apart from its letter."""
    # A folder's name may hold bytes that are not valid UTF-8.
    text = text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text).strip())


def classes_of(labels: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(sorted({label for label in labels if label is not None}, key=natural_order))


def group_numbers(samples: Sequence[Sample]) -> Array:
    """A sample without a group gets a number of its own."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(sample.group or index, len(numbers)) for index, sample in enumerate(samples)])


def choose_split(names: Collection[str], purpose: Purpose, data: object) -> str | None:
    """Returns the name that serves `purpose`. If there is none, "val" gives None and the other purposes an error."""
    for wanted in _PREFERENCE[purpose]:
        for name in names:
            if SPLITS.get(name.lower()) == wanted:
                return name
    if purpose == "val":
        return None
    found = f"only {', '.join(sorted(names))}" if names else "nor any other"
    raise UserError(f"{data} has no {purpose} split, {found}. Name the part that you mean.")


def of_split(parts: Mapping[str, list[Item]], purpose: Purpose, data: object) -> list[Item]:
    """Returns the part that serves `purpose`. Parts that are not all named as splits are one set, with no "val"."""
    if not all(name.lower() in SPLITS for name in parts):
        return [] if purpose == "val" else [item for part in parts.values() for item in part]
    return parts.get(choose_split(parts, purpose, data) or "", [])

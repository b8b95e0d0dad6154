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
# This matches terminal colour codes, NUL padding, zero-width spaces and byte order marks.
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\0\u200b\ufeff]")
_PREFERENCE: dict[Purpose, tuple[Purpose, ...]] = {"train": ("train",), "val": ("val",), "test": ("test", "val")}


class Sample(NamedTuple):
    read: Callable[[], Array]
    name: str
    label: str | None
    # Samples of one group stay on the same side of a split. Statistics do not treat their errors as independent.
    group: str | None = None
    # This is true for a pseudo-label: a model gave the label, and no person has checked it.
    is_guess: bool = False


@dataclass(frozen=True)
class Dataset:
    name: str
    samples: list[Sample]
    # The framing is known only when edgecaps cut the crops.
    framing: Framing | None = None
    is_footage: bool = False
    # This is true when `teach` cut the crops.
    is_taught: bool = False


def class_name(text: str) -> str:
    """Normalizes a class name, so that names that look the same are equal.

    For example, macOS stores an accent as a separate character from its letter.
    """
    # A folder's name may hold bytes that are not valid UTF-8.
    text = text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text).strip())


def classes_of(labels: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(sorted({label for label in labels if label is not None}, key=natural_order))


def group_numbers(samples: Sequence[Sample]) -> Array:
    """Returns the number of each sample's group. A sample without a group gets a number of its own."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(sample.group or index, len(numbers)) for index, sample in enumerate(samples)])


def choose_split(names: Collection[str], purpose: Purpose, data: object) -> str | None:
    """Returns the name of the split that serves `purpose`.

    If no split serves `purpose`, "val" gives None, and the other purposes raise an error.
    """
    for wanted in _PREFERENCE[purpose]:
        for name in names:
            if SPLITS.get(name.lower()) == wanted:
                return name
    if purpose == "val":
        return None
    found = f"only {', '.join(sorted(names))}" if names else "nor any other"
    raise UserError(f"{data} has no {purpose} split, {found}. Name the part that you mean.")

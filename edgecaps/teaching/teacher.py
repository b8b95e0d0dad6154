"""The interface of a teacher, and the search for the wanted classes among its own."""

import difflib
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.types import Array

UNUSED = "N/A"  # the name of a class number that stands for no class, as some of COCO's do
DEFAULT_TEACHER = "facebook/detr-resnet-50"


class Answer(NamedTuple):
    """All of a teacher's detections in one frame, whatever their confidence."""

    boxes: Array  # [N, 4]
    scores: Array  # [N, classes]


class Teacher(Protocol):
    identity: str  # A hash of the teacher's weights, which keeps its cached answers apart from other teachers'.
    classes: list[str]
    sure: float  # A box with at least this score is seldom a false positive.
    takes_any_size: bool  # Otherwise it resizes a picture itself, and is shown the frames as they are.

    def __call__(self, image: Array) -> Answer:
        """Returns the detections in a BGR image."""


def columns_of(wanted: Sequence[str], teacher: Teacher) -> dict[str, int]:
    """Returns the column of the teacher's scores for each of the `wanted` classes, as the teacher spells it."""
    columns = {name.casefold(): column for column, name in enumerate(teacher.classes) if name != UNUSED}
    for name in wanted:
        if name.casefold() not in columns:
            nearest = difflib.get_close_matches(name.casefold(), columns, n=4, cutoff=0)
            raise UserError(
                f"The teacher has no class {name}. Its nearest names are {', '.join(nearest)}; all of them are "
                f"{some(sorted(columns), 100)}. For a class of your own, cut crops with `edgecaps collect`, and label "
                "them with `edgecaps review`."
            )
    chosen = [columns[name.casefold()] for name in wanted]
    return {teacher.classes[column]: column for column in chosen}

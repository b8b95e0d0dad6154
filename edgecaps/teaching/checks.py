"""The checks that keep `teach` from writing a bad model in silence."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from edgecaps_runtime.errors import UserError, some

log = logging.getLogger(__name__)

MIN_BOXES, FEW_TRACKS = 10, 10
# Shares of what travels. Past the second, and with few tracks named, the model would miss nearly everything.
MUCH, NEARLY_ALL = 1 / 3, 0.8
MIN_F1 = 0.25  # of the detector, on its own labels
MORE_FOOTAGE = "Give footage in which more of them come near"
FROM_MOTION = "let a detector teach itself from what moves: edgecaps train-detector"
REVIEW = "correct the labels with `edgecaps review`"


class OfNoUse(UserError):
    pass


def check_boxes(count: int, frames: int, classes: Sequence[str]) -> None:
    if count < MIN_BOXES:
        raise OfNoUse(
            f"The teacher was sure of {count} objects of the classes {some(list(classes))} in {frames} frames, which "
            f"is too few to learn from. {MORE_FOOTAGE}, or {FROM_MOTION}"
        )


def check_tracks(tracks: Mapping[str, int], travelling: Mapping[str, float], sheet: Path) -> None:
    """`tracks` has a count for each wanted class. `travelling` has the shares of what travels, by kind."""
    named = sum(tracks.values())
    unlabelled = travelling["unlabelled"]
    if not named:
        raise _of_no_use(f"No track could be named {' or '.join(tracks)}", sheet, ", as video and not as snapshots")
    if unlabelled > NEARLY_ALL and named < FEW_TRACKS:
        raise _of_no_use(f"{unlabelled:.0%} of what travels got no label, and only {named} tracks got one", sheet)


def check_detector(f1: float, sheet: Path) -> None:
    if f1 < MIN_F1:
        raise _of_no_use(f"The detector agrees with its own labels at an F1 of only {f1:.2f}", sheet, ", more --steps")


def warn_of_gaps(tracks: Mapping[str, int], travelling: Mapping[str, float], sheet: Path) -> None:
    if missing := [name for name, count in tracks.items() if not count]:
        log.warning(
            f"These classes were not learnt, since the teacher named no track so: {some(missing)}. If they pass, they "
            f"are missed or counted as another class. {MORE_FOOTAGE}, or {REVIEW}."
        )
    if few := [f"{name} ({count})" for name, count in tracks.items() if 0 < count < FEW_TRACKS]:
        log.warning(
            f"The teacher named too few tracks of these classes: {some(few)}. The model may miss or misname others. "
            f"{MORE_FOOTAGE}, or {REVIEW}."
        )
    if travelling["unlabelled"] > MUCH:
        log.warning(
            f"{travelling['unlabelled']:.0%} of what travels through the picture got no label. See the last rows of "
            f"{sheet}. If those are objects that you want, the counts will be low. {MORE_FOOTAGE}, try another "
            f"--teacher, or {FROM_MOTION}"
        )
    if travelling["others"] > MUCH:
        log.warning(
            f"{travelling['others']:.0%} of what travels through the picture was learnt as something else, and will "
            f"not be counted. See {sheet}. If you want those objects, add their class to --classes, or {REVIEW}."
        )


def _of_no_use(cause: str, sheet: Path, more: str = "") -> OfNoUse:
    return OfNoUse(f"{cause}, so no model was written. See {sheet}. {MORE_FOOTAGE}{more}, or {FROM_MOTION}")

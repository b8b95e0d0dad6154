"""The choice of the teacher's picture for one camera, from its answers on a few trial frames.

Too large a picture blinds the teacher on a soft camera, and takes long. Too small a picture gives it several boxes for
one far object. So boxes are not merely counted: a box must agree with what moves, or with a box at another size.
"""

import logging
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from edgecaps.teaching.labels import Labels
from edgecaps.teaching.picture import Picture
from edgecaps.teaching.survey import Survey, Trial
from edgecaps_runtime.imaging.boxes import ious
from edgecaps_runtime.types import Array, Frame, Size

log = logging.getLogger(__name__)

SIDES = 362, 512, 724, 1024, 1448  # Each has twice the area of the one before.
ALWAYS_TRIED = 3
# A larger size is tried while the largest so far is the best by this factor, or nothing was found.
CLEAR_GAIN = 1.25
MAX_ZOOM = 3.0  # past the sizes that are always tried
GOOD_ENOUGH = 0.9  # of the best merit. The smallest such size is chosen.
MOVER_IOU, OTHER_SIZE_IOU = 0.4, 0.6
UNSUPPORTED_COST = 0.25
# The part of the frame holds all but this share of the movers on each side, and this margin, as a share of the frame.
STRAY, MARGIN = 0.005, 0.03
MAX_PART = 0.8  # of the frame's area. A larger part gains too little.

Ask = Callable[[Survey, Frame, Picture], Labels]


def choose_picture(frame: Size, surveys: Sequence[Survey], trials: Sequence[Trial], ask: Ask) -> Picture:
    def boxes_in(picture: Picture) -> list[Array]:
        return [ask(*trial, picture).sure.boxes for trial in trials]

    log.info("Trying the teacher on %d frames of %s, at several sizes", len(trials), frame)
    # Objects that stand still, such as parked cars, are found only by the teacher.
    standing = np.vstack(boxes_in(Picture.whole(frame, SIDES[1])))
    part = _part(frame, np.vstack([one.movers["box"] for one in surveys if one.size == frame]), standing)
    moving = [one.movers_in(shown.index)["box"] for one, shown in trials]
    found: dict[Picture, list[Array]] = {}
    merits = [0.0]
    for side in SIDES:
        picture = part._replace(side=side)
        if len(found) >= ALWAYS_TRIED and (picture.zoom > MAX_ZOOM or merits[-1] < CLEAR_GAIN * max(merits[:-1])):
            break
        found[picture] = boxes_in(picture)
        merits = [_merit(one, found, moving) for one in found]
    best = next(one for one, merit in zip(found, merits, strict=True) if merit >= GOOD_ENOUGH * max(merits))
    log.info("It will be shown the part %s of each frame, at %.2f times its size", best.part, best.zoom)
    return best


def _part(frame: Size, moving: Array, standing: Array) -> Picture:
    whole = Picture.whole(frame)
    if not len(moving):
        return whole
    paths = np.append(np.quantile(moving[:, :2], STRAY, axis=0), np.quantile(moving[:, 2:], 1 - STRAY, axis=0))
    boxes = np.vstack([paths, standing])
    margin = MARGIN * np.array(frame)
    around = np.append(boxes[:, :2].min(axis=0) - margin, boxes[:, 2:].max(axis=0) + margin)
    part = Picture.around(np.clip(around, 0, np.tile(frame, 2)), frame, whole.side)
    return part if part.area <= MAX_PART * whole.area else whole


def _merit(picture: Picture, found: Mapping[Picture, Sequence[Array]], moving: Sequence[Array]) -> float:
    merit = 0.0
    for trial, boxes in enumerate(found[picture]):
        is_supported = (ious(boxes, moving[trial]) >= MOVER_IOU).any(axis=1)
        for other in found.keys() - {picture}:
            is_supported |= (ious(boxes, found[other][trial]) >= OTHER_SIZE_IOU).any(axis=1)
        merit += np.where(is_supported, 1, -UNSUPPORTED_COST).sum()
    return max(merit, 0.0)

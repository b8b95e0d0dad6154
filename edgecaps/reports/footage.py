"""The page of `edgecaps eval FOOTAGE --report`."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edgecaps.evaluation.moments import Moment, WorstMoments
from edgecaps.evaluation.slices import TimeSlices
from edgecaps.reports.page import data_address, write_page
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Box

MIN_VIEW = 160  # A picture shows at least this many pixels of the frame's width.
MAX_PICTURE = 960
MAX_CLIPS_SHOWN = 30
MAX_LABELS = 3  # More labels than this in one picture would cover each other.


def write_footage_report(
    path: Path, figures: dict[str, Any], worst: WorstMoments | None, slices: TimeSlices | None
) -> None:
    by_kind = worst.by_kind if worst else {}
    moments = {kind: [_described(moment, kind) for moment in kept] for kind, kept in by_kind.items() if kept}
    clips = sorted(figures.get("clips", []), key=lambda row: -row["missed"] - row["false"])[:MAX_CLIPS_SHOWN]
    write_page(path, "footage.html", figures=figures, moments=moments, clips=clips, plots={}, slices=slices)


def _described(moment: Moment, kind: str) -> dict[str, Any]:
    errors = moment.errors
    boxes: dict[str, list[tuple[Box, str]]] = {
        "Right": [(found.box, "") for found in errors.right],
        "Misnamed": [
            (found.box, f"{true.label or '?'} as {found.label or 'unknown'}") for true, found in errors.misnamed
        ],
        "Missed": [(true.box, true.label or "") for true in errors.missed],
        "False": [(found.box, found.label or "") for found in errors.false],
        "Track changed": [(found.box, f"now track {found.track}") for found in errors.switched],
    }
    # Where the model's classes differ from the truth's, misnamed boxes would hide the other errors. So they count as
    # right in the pictures of those.
    if kind != "Misnamed":
        boxes["Right"] += [(box, "") for box, _ in boxes.pop("Misnamed")]
    left, top, right, bottom = _view([box for box, _ in boxes[kind]], moment)
    pixels = moment.frame.image[top:bottom, left:right]
    scale = MAX_PICTURE / max(pixels.shape)
    if scale < 1:
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 95])
    return {
        "clip": moment.clip,
        "frame": moment.frame.index,
        "time": moment.frame.time,
        "count": moment.count,
        "picture": data_address(jpeg.tobytes(), "image/jpeg"),
        "view": (left, top, right - left, bottom - top),
        "boxes": [
            {"kind": name.split()[0].lower(), "box": box, "text": text if name == kind and number < MAX_LABELS else ""}
            for name, own in boxes.items()
            for number, (box, text) in enumerate(own)
        ],
    }


def _view(boxes: list[Box], moment: Moment) -> tuple[int, int, int, int]:
    """Returns the part of the frame around the boxes, in the frame's aspect ratio. In all of it they are too small."""
    corners = np.array(boxes).reshape(-1, 2)
    size = np.array(size_of(moment.frame.image))
    share = max(1.5 * (np.ptp(corners, axis=0) / size).max(), MIN_VIEW / size[0])
    extent = size * min(share, 1)
    start = ((corners.min(axis=0) + corners.max(axis=0) - extent) / 2).clip(0, size - extent)
    left, top, right, bottom = np.round([*start, *(start + extent)]).astype(int).tolist()
    return left, top, right, bottom

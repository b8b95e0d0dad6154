"""Annotation of a frame for display: boxes, labels, and enlarged copies of the crops that the model saw."""

import colorsys
import zlib

import cv2
import numpy as np

from edgecaps_runtime.counting.lines import Line
from edgecaps_runtime.drawing.lettering import lettering
from edgecaps_runtime.imaging.colour import to_bgr
from edgecaps_runtime.imaging.images import without_grey_axis
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import Array, TrackedObject

TILE, GAP, CAPTION, ARROW = 64, 8, 18, 16  # pixels
STRIP_HEIGHT = TILE + CAPTION + 2 * GAP
_GREY, _PANEL, _LINE = (225, 225, 225), (28, 24, 22), (80, 220, 255)


def annotate(result: Result) -> Array:
    """Returns the frame with its regions and boxes drawn, above a strip of the current crops."""
    height, width = result.frame.image.shape[:2]
    canvas = cv2.copyMakeBorder(result.frame.image, 0, STRIP_HEIGHT, 0, 0, cv2.BORDER_CONSTANT, value=_PANEL)
    draw_regions(canvas[:height], result)
    draw_boxes(canvas[:height], result)
    shown = [(found, found.crop) for found in result.objects if found.crop is not None]
    for left, (found, crop) in zip(range(GAP, width - TILE + 1, TILE + GAP), shown, strict=False):
        _paste(canvas, enlarged(crop), left, height + GAP)
        _paste(canvas, _caption(found), left, height + GAP + TILE)
    return canvas


def draw_regions(picture: Array, result: Result, scale: float = 1) -> None:
    """Draws the lines and zones on `picture`, which is the frame resized by `scale`."""
    for zone in result.regions.zones:
        corners = (scale * zone.polygon).astype(np.int32)
        cv2.polylines(picture, [corners], True, (80, 80, 220) if zone.ignore else _GREY)
        text = (result.readings.get(zone.name) or "?") if zone.reading else _totals(result, zone.name)
        _paste(picture, _tag(zone.name, text, _GREY), int(corners[:, 0].min()), int(corners[:, 1].max()))
    for line in result.regions.lines:
        _draw_line(picture, line, _totals(result, line.name), scale)


def draw_boxes(picture: Array, result: Result, scale: float = 1, *, numbers: bool = False) -> None:
    """Draws the objects on `picture`, which is the frame resized by `scale`."""
    for found in result.objects:
        x1, y1, x2, y2 = (round(scale * side) for side in found.box)
        # The box lies outside the object, to hide none of its few pixels. A dark outline shows it on any background.
        cv2.rectangle(picture, (x1 - 4, y1 - 4), (x2 + 3, y2 + 3), _PANEL)
        cv2.rectangle(picture, (x1 - 3, y1 - 3), (x2 + 2, y2 + 2), _colour(found))
        label = found.label or "?"
        tag = lettering(f"#{found.track}: {label}" if numbers else label, 14, _colour(found))
        above = y1 - 3 - len(tag)
        _paste(picture, tag, x1 - 3, above if above >= 0 else y2 + 3)


def _draw_line(picture: Array, line: Line, totals: str, scale: float) -> None:
    start, end = scale * np.array([line.start, line.end])
    middle = (start + end) / 2
    tip = middle + ARROW * np.array(line.inwards)
    for colour, thickness in (_PANEL, 3), (_LINE, 1):
        cv2.line(picture, _pixel(start), _pixel(end), colour, thickness, cv2.LINE_AA)
        cv2.arrowedLine(picture, _pixel(middle), _pixel(tip), colour, thickness, cv2.LINE_AA, tipLength=0.4)
    _paste(picture, _tag(line.name, totals, _LINE), *_pixel(start))


def _pixel(point: Array) -> tuple[int, int]:
    return round(point[0]), round(point[1])


def _totals(result: Result, name: str) -> str:
    totals = {kind: sum(labels.values()) for kind, labels in result.counts.get(name, {}).items()}
    form = "{in} in, {out} out" if "in" in totals else "{occupancy} now, {entries} entered"
    return form.format(**totals) if totals else ""


def _tag(name: str, text: str, colour: tuple[int, int, int]) -> Array:
    """`lettering` truncates, so the parts are rendered separately, or a long name would cut off the text."""
    parts = [f"{name}:", text] if text else [name]
    return np.hstack([lettering(part, 14, colour) for part in parts])


def with_coordinates(result: Result) -> Array:
    """Returns the frame with a labelled grid drawn on it, so that a user can read off pixel coordinates."""
    picture = result.frame.image.copy()
    height, width = picture.shape[:2]
    step = 50 if width <= 1280 else 100 * (width // 2500 + 1)
    rows = picture[::step] // 2 + 127
    columns = picture[:, ::step] // 2 + 127
    picture[::step] = rows
    picture[:, ::step] = columns
    draw_regions(picture, result)
    draw_boxes(picture, result)
    for x in range(0, width - 30, step):
        _paste(picture, lettering(str(x), 11, _GREY), x, 0)
    for y in range(step, height - 16, step):
        _paste(picture, lettering(str(y), 11, _GREY), 0, y)
    return picture


def enlarged(crop: Array) -> Array:
    """Returns a model's input as an enlarged BGR tile, in which the individual pixels stay visible."""
    picture = to_bgr(without_grey_axis(crop))
    return cv2.resize(picture, (TILE, TILE), interpolation=cv2.INTER_NEAREST)


def _caption(found: TrackedObject) -> Array:
    caption = np.full((CAPTION, TILE, 3), _colour(found), np.uint8)
    label = lettering(found.label or "?", 13, _colour(found))
    score = lettering(f"{found.score:.0%}", 13, _colour(found))
    _paste(caption, label, 0, 0)
    if label.shape[1] + score.shape[1] <= TILE:
        _paste(caption, score, TILE, 0)
    return caption


def _colour(found: TrackedObject) -> tuple[int, int, int]:
    if found.label is None:
        return _GREY
    blue, green, red = colorsys.hsv_to_rgb(zlib.crc32(found.label.encode()) * 0.618034 % 1, 0.55, 255)
    return int(blue), int(green), int(red)


def _paste(canvas: Array, patch: Array, left: int, top: int) -> None:
    left = max(min(left, canvas.shape[1] - patch.shape[1]), 0)
    top = max(min(top, len(canvas) - len(patch)), 0)
    target = canvas[top : top + len(patch), left : left + patch.shape[1]]
    target[:] = patch[: target.shape[0], : target.shape[1]]

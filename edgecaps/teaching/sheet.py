"""A contact sheet of what the recognizer learns from, and of what got no label."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from edgecaps.data.formats.folders import images_under, subfolders
from edgecaps_runtime.formats.crop_folder import BOX_KEY
from edgecaps_runtime.imaging.crop_files import REJECTED, UNSORTED
from edgecaps_runtime.system.files import safe_name

COLUMNS, SIDE, GAP, TITLE = 12, 96, 4, 24
EDGE = 0.4  # A box within this share of its longer side from the frame's edge may hold only a part of its object.
TITLES = {REJECTED: "something else, which is not counted", UNSORTED: "no label, or no clear one"}


def sheet_of(crops: Path, classes: Sequence[str], left_out: Collection[Path] = ()) -> Image.Image:
    """Returns two rows for each class: some of its tracks at their nearest, and at their farthest."""
    groups = {name: _tracks_in(crops / safe_name(name), left_out) for name in [*classes, *TITLES]}
    heights = [TITLE + 2 * (SIDE + GAP) if tracks else TITLE for tracks in groups.values()]
    sheet = Image.new("RGB", (COLUMNS * (SIDE + GAP), sum(heights)), "white")
    top = 0
    for (name, tracks), height in zip(groups.items(), heights, strict=True):
        is_missing = name in classes and not tracks
        title = f"{TITLES.get(name, name)}: {len(tracks)} tracks, {'NOT LEARNT' if is_missing else 'model-labelled'}"
        ImageDraw.Draw(sheet).text((GAP, top + GAP), title, "red" if is_missing else "black", font_size=16)
        for column, at in enumerate(np.linspace(0, len(tracks) - 1, min(len(tracks), COLUMNS)).astype(int).tolist()):
            for row, view in enumerate(_nearest_and_farthest(tracks[at])):
                corner = column * (SIDE + GAP), top + TITLE + row * (SIDE + GAP)
                sheet.paste(view.resize((SIDE, SIDE), Image.Resampling.NEAREST), corner)
        top += height
    return sheet


def _tracks_in(folder: Path, left_out: Collection[Path]) -> list[Path]:
    return [track for track in subfolders(folder) if track not in left_out] if folder.is_dir() else []


def _nearest_and_farthest(track: Path) -> tuple[Image.Image, Image.Image]:
    every = []
    whole = []
    for path in images_under(track):
        view = Image.open(path).convert("RGB")
        x1, y1, x2, y2, width, height = json.loads(view.info[BOX_KEY])
        side = max(x2 - x1, y2 - y1)
        every.append((side, view))
        if min(x1, y1, width - x2, height - y2) > EDGE * side:
            whole.append((side, view))
    by_size = sorted(whole or every, key=lambda pair: pair[0])
    return by_size[-1][1], by_size[0][1]

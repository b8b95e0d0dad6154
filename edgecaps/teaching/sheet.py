"""A contact sheet of the recognizer's training crops."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from edgecaps.data.formats.folders import images_under, subfolders
from edgecaps_runtime.inference.metadata import UNSORTED
from edgecaps_runtime.system.files import unescaped_name

COLUMNS, SIDE, GAP, TITLE = 12, 96, 4, 24


def sheet_of(crops: Path) -> bytes:
    """Returns a PNG with two rows for each class.

    The upper row shows the largest crop of some of the class's tracks.
    The lower row shows the smallest crop of the same tracks.
    """
    classes, height = [folder for folder in subfolders(crops) if folder.name != UNSORTED], TITLE + 2 * (SIDE + GAP)
    sheet, file = Image.new("RGB", (COLUMNS * (SIDE + GAP), len(classes) * height), "white"), io.BytesIO()
    for row, folder in enumerate(classes):
        tracks = subfolders(folder)
        title = f"{unescaped_name(folder.name)}: {len(tracks)} tracks, model-labelled"
        ImageDraw.Draw(sheet).text((GAP, row * height + GAP), title, "black", font_size=16)
        for column, at in enumerate(np.linspace(0, len(tracks) - 1, min(len(tracks), COLUMNS)).astype(int).tolist()):
            views = sorted(
                (Image.open(path).convert("RGB") for path in images_under(tracks[at])), key=lambda v: v.width
            )
            for below, view in enumerate((views[-1], views[0])):
                place = column * (SIDE + GAP), row * height + TITLE + below * (SIDE + GAP)
                sheet.paste(view.resize((SIDE, SIDE), Image.Resampling.NEAREST), place)
    sheet.save(file, "PNG")
    return file.getvalue()

"""Matching of ground truth frame numbers to the images of a folder, either by file name or by position."""

import itertools
import re
from pathlib import Path

from edgecaps.data.formats.mot import Truth
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import is_image, natural_order


def by_position(truth: Truth, folder: Path, file: Path) -> Truth:
    """Returns the ground truth with each frame keyed by its image's position in the folder."""
    stems = [image.stem for image in sorted(filter(is_image, folder.iterdir()), key=natural_order)]
    numbers = (re.search(r"\d+$", stem) for stem in stems)
    positions = {int(number[0]) - 1: position for position, number in enumerate(numbers) if number}  # by frame index
    fits_names = len(positions) == len(stems) and truth.frames.keys() <= positions.keys()
    fits_positions = all(0 <= index < len(stems) for index in truth.frames)
    is_numbered = all(map(str.isdecimal, stems))
    if fits_names and (not fits_positions or all(re.fullmatch(r"\d{6}", stem) for stem in stems)):
        # MOTChallenge and CVAT both keep frame 60 in 000060.jpg.
        return Truth({positions[index]: boxes for index, boxes in truth.frames.items()})
    if fits_names and is_numbered and any(positions[index] != index for index in truth.frames):
        raise UserError(
            f"Frame {min(truth.frames) + 1} of {file} may be the image of that name in {folder}, or the one at that "
            f"place from {stems[0]} on. Name each image for its frame, with six digits: 000001.jpg for frame 1."
        )
    is_in_order = not is_numbered or all(index == position for index, position in positions.items())
    steps = {after - before for before, after in itertools.pairwise(positions)}
    has_holes = is_numbered and not fits_names and len(steps) > 1
    if has_holes or (not fits_positions and (not is_in_order or min(truth.frames) < 0)):
        raise UserError(
            f"{file} has the frames {min(truth.frames) + 1} to {max(truth.frames) + 1}, which fit neither the names "
            f"of the images in {folder} nor their places from 1 to {len(stems)}. Add the images that are missing, or "
            "name each for its frame: 000001.jpg for frame 1."
        )
    return truth

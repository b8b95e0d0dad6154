from pathlib import Path

import numpy as np

from edgecaps.teaching.crops import FRAMING
from edgecaps.teaching.sheet import GAP, SIDE, TITLE, sheet_of
from edgecaps_runtime.formats.crop_folder import CropFolder


def test_the_farthest_picture_is_a_whole_object_and_not_feet_at_the_edge():
    folder = CropFolder(Path("crops"), FRAMING, 10)
    for level, box in (50, (100, 60, 130, 120)), (150, (100, 40, 110, 60)), (250, (100, 0, 108, 6)):
        folder.save(folder.cut(np.full((240, 320, 3), level, np.uint8), box), "person", "1-yard-track-1", str(level))
    sheet = np.array(sheet_of(Path("crops"), ["person", "dog"]))
    assert [sheet[TITLE + row * (SIDE + GAP) + 40, 40, 0] for row in (0, 1)] == [50, 150]
    assert (sheet == (255, 0, 0)).all(axis=2).any()  # The class that was not learnt has a red title.

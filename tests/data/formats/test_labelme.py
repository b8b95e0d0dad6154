import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from edgecaps import UserError
from edgecaps.data.load import load_data
from tests.helpers import save_image
from tests.runtime.scenes import filmed, picture


@pytest.mark.parametrize("count", [1, 3])
def test_labelme_s_shapes_give_their_boxes(count):
    shapes = [
        {"label": "a", "points": [[30, 20], [10, 10]], "shape_type": "rectangle"},
        {"label": "b", "points": [[40, 10], [52, 10], [45, 40]], "shape_type": "polygon"},
        {"label": "c", "points": [[20, 40], [24, 43]], "shape_type": "circle"},
    ]
    for number in range(count):
        save_image(Path(f"set/{number}.png"), np.zeros((60, 80), np.uint8))
        Path(f"set/{number}.json").write_text(json.dumps({"shapes": shapes, "imagePath": "..\\old\\name.png"}))
    boxes = [(sample.label, sample.read().shape[:2]) for sample in load_data("set", "train").samples]
    assert boxes == [("a", (10, 20)), ("b", (30, 12)), ("c", (10, 10))] * count


def test_a_cvat_task_with_a_frame_step_is_not_paired_with_its_video():
    filmed([picture()] * 20, "", 10)
    for number in range(1, 5):
        save_image(Path(f"task/img1/{number:06}.png"), picture())
    Path("task/gt").mkdir()
    Path("task/gt/gt.txt").write_text("4,1,10,10,20,20,1,1,1")
    shutil.make_archive("filmed", "zip", "task")
    with pytest.raises(UserError, match=r"filmed\.zip has 4 images"):
        load_data("filmed.mp4", "train")

import json
from pathlib import Path

import numpy as np
import pytest

from edgecaps import UserError
from tests.data.loading import labels, make, pixels
from tests.helpers import save_image


@pytest.mark.parametrize("data", ["d", "d/data.yaml", "d/annotations/instances_train.json"])
def test_boxes_are_cut_with_a_background_class_on_request(data):
    picture = np.zeros((50, 100, 3), np.uint8)
    picture[10:20, 30:50] = 200
    save_image(Path("d/images/train/a.png"), picture)
    coco = {
        "images": [{"id": 1, "file_name": "a.png", "width": 100, "height": 50}],
        "annotations": [{"image_id": 1, "category_id": 7, "bbox": [30, 10, 20, 10]}],
        "categories": [{"id": 7, "name": "no"}],
    }
    for name, text in {
        "labels/train/a.txt": "1 0.4 0.3 0.2 0.2\r\n\r\n",
        "data.yaml": "path: /elsewhere\ntrain: images/train\nval:\nnames: [yes, no]\n",
        "annotations/instances_train.json": json.dumps(coco),
    }.items():
        Path("d", name).parent.mkdir(parents=True, exist_ok=True)
        Path("d", name).write_text(text)
    assert labels(data) == ["no"]
    assert labels(data, background="none") == ["no", "none"]
    crops = pixels(data, background="none")
    assert crops.shape == (2, 10, 20, 3)
    assert (crops[0].min(), crops[1].max()) == (200, 0)


def test_a_wrong_yolo_line_is_named():
    make("d/images/a.png")
    Path("d/labels").mkdir()
    Path("d/labels/a.txt").write_text("0 0.5 0.5 0.1 0.1\n0 40 30 10 10\n")
    with pytest.raises(UserError, match=r"Line 2 of .*a\.txt"):
        labels("d")

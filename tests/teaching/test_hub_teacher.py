import cv2
import numpy as np
import pytest

from edgecaps import UserError
from edgecaps.commands.demo import COUNTING
from edgecaps.data.footage.clips import open_footage
from edgecaps.teaching.labels import labels_of
from edgecaps.teaching.opening import open_teacher
from edgecaps.teaching.picture import Picture
from edgecaps.teaching.teacher import DEFAULT_TEACHER, columns_of
from edgecaps.training.distributed import distributed_context
from edgecaps_runtime.imaging.boxes import ious, longer_sides
from edgecaps_runtime.types import Size
from tests.helpers import from_setup


def opened(name):
    with distributed_context("cpu") as context:
        return open_teacher(name, context)


@pytest.mark.full
def test_the_real_detr_finds_the_near_vehicles_that_people_marked():
    from_setup("EDGECAPS_TEST_DOWNLOADS")
    teacher = opened(DEFAULT_TEACHER)
    answer = Picture.whole(Size(640, 480), 724).shown_to(teacher, cv2.VideoCapture(str(COUNTING)).read()[1])
    labels = labels_of(answer, columns_of(["Car", "truck", "bus"], teacher), teacher.sure)
    true = np.array([one.box for one in open_footage(COUNTING)[0].truth().frames[0]])
    assert np.mean(ious(true[longer_sides(true) > 32], labels.sure.boxes).max(axis=1) > 0.5) >= 0.6
    with pytest.raises(UserError, match=r"nearest names are motorcycle.*edgecaps review"):
        columns_of(["motorbike"], teacher)


def test_a_folder_that_holds_no_detector_is_named(tmp_path):
    with pytest.raises(UserError, match="does not load as a transformers object detector"):
        opened(str(tmp_path))

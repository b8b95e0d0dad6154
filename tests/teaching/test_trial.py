import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps.teaching.labels import labels_of
from edgecaps.teaching.picture import Picture
from edgecaps.teaching.survey import MOVER, Survey
from edgecaps.teaching.teacher import Answer
from edgecaps.teaching.trial import choose_picture
from edgecaps_runtime.types import Frame, Size


def bright_boxes(image):
    stats = cv2.connectedComponentsWithStats(np.uint8(image[..., 0] > 127))[2][1:]
    return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]).astype(float)


def seeing(smallest, largest, *, scatters=False):
    """A teacher that finds boxes of these widths in its picture. With `scatters`, a smaller one gets four bad boxes."""

    def teacher(image):
        boxes = bright_boxes(image)
        widths = boxes[:, 2] - boxes[:, 0]
        shifts = np.tile(np.random.default_rng(len(image)).uniform(10, 30, (4, 1, 2)), 2)
        bad = (boxes[(widths < smallest) & scatters] + shifts).reshape(-1, 4)
        boxes = np.vstack([boxes[(smallest <= widths) & (widths <= largest)], bad])
        return Answer(boxes, np.ones((len(boxes), 1)))

    return teacher


def chosen(size, moving, teacher, standing=()):
    image = np.zeros((*size[::-1], 3), np.uint8)
    for x1, y1, x2, y2 in [*moving, *standing]:
        image[y1:y2, x1:x2] = 255
    survey = Survey(None, size, None, np.array([(0, 1, box) for box in moving], MOVER))

    def ask(_, frame, picture):
        return labels_of(picture.shown_to(teacher, frame.image), {"car": 0}, 0.7)

    return choose_picture(size, [survey], [(survey, Frame(image, 0, 0))], ask)


def corners(size, side):
    return [(x, y, x + side, y + side) for x in (5, size[0] - side - 5) for y in (5, size[1] - side - 5)]


@pytest.mark.parametrize(
    ("size", "side", "teacher", "expected"),
    [
        pytest.param(Size(352, 288), 40, seeing(0, 50), 362, id="blind when enlarged"),
        pytest.param(Size(640, 480), 40, seeing(0, 999), 362, id="the cheapest of equals"),
        pytest.param(Size(1280, 720), 30, seeing(20, 999, scatters=True), 724, id="more boxes are not better"),
        pytest.param(Size(3840, 2160), 36, seeing(16, 999), 1448, id="small objects in a large frame"),
    ],
)
def test_the_size_is_the_smallest_at_which_boxes_agree_with_what_moves(size, side, teacher, expected):
    assert chosen(size, corners(size, side), teacher) == Picture.whole(size, expected)


def test_the_part_holds_what_moves_and_what_is_parked():
    size, road = Size(1920, 1080), [(100, 800, 160, 840), (900, 900, 960, 940)]
    x1, y1, x2, y2 = chosen(size, road, seeing(0, 999), standing=[(700, 500, 760, 540)]).part
    assert (x1 < 100, 400 < y1 < 500, 960 < x2 < 1100, y2 > 940) == (True,) * 4


@given(st.integers(0, 300), st.integers(0, 200), st.sampled_from([362, 724]))
def test_boxes_come_back_in_the_frame_s_pixels(x, y, side):
    image, box = np.zeros((480, 640, 3), np.uint8), np.array([x + 50, y + 60, x + 90, y + 90])
    image[box[1] : box[3], box[0] : box[2]] = 255
    picture = Picture.around(box + np.array([-40, -30, 200, 20]), Size(640, 480), side)
    np.testing.assert_allclose(picture.shown_to(seeing(0, 999), image).boxes, [box], atol=1)

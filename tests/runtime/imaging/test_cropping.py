import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps_runtime.imaging.cropping import clip, crop, reframe, trim
from edgecaps_runtime.inference.metadata import Framing
from edgecaps_runtime.types import Shape
from tests.runtime.scenes import GROUND

coordinates, sides = st.floats(-400, 400), st.floats(0, 400)


boxes = st.builds(lambda x, y, width, height: (x, y, x + width, y + height), coordinates, coordinates, sides, sides)


framings = st.builds(
    Framing, st.none() | st.floats(0.2, 5), st.floats(0.1, 3), st.sampled_from([None, "dark", "light"])
)


@pytest.mark.parametrize(
    ("box", "inside"),
    [((-26, 5, 10, 15), (0, 5, 10, 15)), ((5, 5, 5, 15), None), ((5, 5, 6, 6), None), ((400, 5, 420, 15), None)],
)
def test_boxes_are_clipped_or_skipped(box, inside):
    assert clip(box, GROUND) == inside


@given(boxes, framings, st.sampled_from([Shape(3, 8, 8), Shape(1, 10, 9)]))
def test_any_box_that_survives_clipping_gives_a_crop(box, framing, shape):
    if inside := clip(box, GROUND):
        assert crop(GROUND, trim(inside, 0.8), framing, shape).shape == (shape.height, shape.width, shape.channels)


@given(boxes.filter(lambda box: min(box[2] - box[0], box[3] - box[1]) > 1), st.floats(0.2, 5), st.floats(1, 3))
def test_reframing_keeps_the_centre_and_the_whole_object(box, aspect, margin):
    x1, y1, x2, y2 = reframe(box, Framing(aspect, margin))
    assert (x1 + x2, y1 + y2, (x2 - x1) / (y2 - y1)) == pytest.approx(
        (box[0] + box[2], box[1] + box[3], aspect), abs=1e-6
    )
    assert max(x1 - box[0], y1 - box[1]) < 1e-6


def test_a_colour_crop_is_rgb():
    frame = np.full((20, 20, 3), (255, 0, 10), np.uint8)
    assert crop(frame, (2, 2, 18, 18), Framing(), Shape(3, 8, 8))[0, 0].tolist() == [10, 0, 255]

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps_runtime.imaging.cropping import clip, crops, full_size_crop, trim
from edgecaps_runtime.imaging.framing import Framing, reframe
from edgecaps_runtime.types import Shape
from tests.runtime.scenes import GROUND

pytestmark = pytest.mark.kernel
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
        cropped = crops(GROUND, np.array([trim(inside, 0.8)]), framing, shape)
        assert cropped.shape == (1, shape.height, shape.width, shape.channels)


@given(boxes.filter(lambda box: min(box[2] - box[0], box[3] - box[1]) > 1), st.floats(0.2, 5), st.floats(1, 3))
def test_reframing_keeps_the_centre_and_the_whole_object(box, aspect, margin):
    x1, y1, x2, y2 = reframe(box, Framing(aspect, margin))
    assert (x1 + x2, y1 + y2, (x2 - x1) / (y2 - y1)) == pytest.approx(
        (box[0] + box[2], box[1] + box[3], aspect), abs=1e-6
    )
    assert max(x1 - box[0], y1 - box[1]) < 1e-6


def test_a_colour_crop_is_rgb():
    frame = np.full((20, 20, 3), (255, 0, 10), np.uint8)
    assert crops(frame, np.array([[2.0, 2, 18, 18]]), Framing(), Shape(3, 8, 8))[0, 0, 0].tolist() == [10, 0, 255]


@given(framings)
def test_no_boxes_give_no_crops(framing):
    assert crops(GROUND, np.zeros((0, 4)), framing, Shape(1, 10, 9)).shape == (0, 10, 9, 1)


@pytest.mark.parametrize("background", [None, "dark"])
def test_a_box_outside_the_frame_is_refused(background):
    with pytest.raises(ValueError, match="covers no pixel"):
        crops(GROUND, np.array([[400.0, 5, 420, 15]]), Framing(background=background), Shape(1, 8, 8))


@pytest.mark.parametrize(("ground", "ink"), [(30, 220), (225, 35)])
@pytest.mark.parametrize("background", ["dark", "light"])
def test_a_mark_is_centred_on_the_training_ground_without_its_neighbours(ground, ink, background):
    frame = np.full((40, 40, 3), ground, np.uint8)
    frame[10:20, 10:14] = frame[10:20, 20:24] = ink
    frame.flags.writeable = False
    expected = np.full((20, 20, 3), 30, np.uint8)
    expected[5:15, 8:12] = 220
    expected = expected if background == "dark" else 255 - expected
    loose, framing = (6.0, 7.0, 18.0, 26.0), Framing(1.0, 2.0, background)
    assert np.array_equal(full_size_crop(frame, loose, framing), expected)
    assert np.array_equal(crops(frame, np.array([loose]), framing, Shape(3, 20, 20))[0], expected)

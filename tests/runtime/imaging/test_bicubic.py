import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edgecaps_runtime.imaging.bicubic import resize_regions

pytestmark = pytest.mark.kernel
pytest.importorskip("PIL", minversion="13", reason="Earlier releases order the two passes differently.")

SIDE = 640
# Steep steps make the filter overshoot, which shows where each pass is clipped.
NOISE = np.random.default_rng(0).choice(np.array([0, 90, 255], np.uint8), (SIDE, SIDE, 3))

starts, lengths = st.floats(-20, SIDE - 2), st.floats(2, 40) | st.floats(2, 600) | st.integers(2, 40)
regions = st.builds(lambda x, y, width, height: (x, y, x + width, y + height), starts, starts, lengths, lengths)
insets = st.tuples(*[st.integers(-5, 5)] * 4)
colours = st.tuples(*[st.integers(0, 255)] * 3)


def whole_pixels(region):
    return math.floor(region[0]), math.floor(region[1]), math.ceil(region[2]), math.ceil(region[3])


def with_pillow(region, window, ground, is_inverted, size, channels):
    left, top, right, bottom = whole_pixels(region)
    x1, y1, x2, y2 = map(int, window)
    image = Image.new("RGB", (right - left, bottom - top), ground[::-1])
    image.paste(Image.fromarray(NOISE[y1:y2, x1:x2, ::-1]), (x1 - left, y1 - top))
    image = image.point(lambda level: 255 - level if is_inverted else level).convert("L" if channels == 1 else "RGB")
    return np.atleast_3d(image.resize(size, Image.Resampling.BICUBIC, tuple(np.subtract(region, (left, top) * 2))))


@given(
    st.lists(st.tuples(regions, insets, colours, st.booleans()), min_size=1, max_size=4),
    st.tuples(st.integers(4, 32), st.integers(4, 32)),
    st.sampled_from([1, 3]),
)
def test_regions_are_resized_as_by_pillow(cases, size, channels):
    regions, insets, grounds, is_inverted = zip(*cases, strict=True)
    windows = np.add([whole_pixels(region) for region in regions], insets).clip(0, SIDE).astype(float)
    out = np.empty((len(cases), size[1], size[0], channels), np.uint8)
    resize_regions(
        NOISE.reshape(SIDE, -1), np.array(regions), windows, np.array(grounds, np.uint8), np.array(is_inverted), out
    )
    expected = [with_pillow(*case, size, channels) for case in zip(regions, windows, grounds, is_inverted, strict=True)]
    assert np.abs(out.astype(int) - expected).max() <= 1

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edgecaps_runtime.detectors.learned.mosaic import Mosaic
from edgecaps_runtime.types import Size


@given(st.lists(st.builds(Size, st.integers(1, 300), st.integers(1, 100)), min_size=1, max_size=25))
def test_every_part_lies_whole_in_the_mosaic_and_is_found_there(sizes):
    mosaic = Mosaic(sizes, 4)
    packed = mosaic.gather([np.full(size[::-1], number) for number, size in enumerate(sizes)], -1)
    assert np.bincount(packed[packed >= 0]).tolist() == [width * height for width, height in sizes]
    points = np.random.default_rng(0).random((200, 2)) * mosaic.size
    assert (mosaic.parts_at(points) == packed[tuple(points.astype(int).T[::-1])]).all()

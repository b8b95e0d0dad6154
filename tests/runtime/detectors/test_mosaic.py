import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edgecaps_runtime.detectors.learned.mosaic import Mosaic
from edgecaps_runtime.imaging.boxes import areas


@given(st.lists(st.tuples(*[st.integers(0, 140)] * 2, *[st.integers(1, 100)] * 2), min_size=1, max_size=25))
def test_every_pixel_of_the_mosaic_finds_its_way_back(patches):
    places = np.arange(1, 240 * 480 + 1).reshape(240, 480)
    regions = np.array([(x, y, x + 3 * width, y + height) for x, y, width, height in patches])
    mosaic = Mosaic(regions)
    packed = mosaic.gather(places)
    rows, columns = packed.nonzero()
    back = mosaic.in_frame(np.column_stack([columns, rows, columns + 1, rows + 1]))
    assert (places[back[:, 1], back[:, 0]] == packed[rows, columns]).all()
    assert len(rows) == areas(regions).sum()

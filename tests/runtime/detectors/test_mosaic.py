import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edgecaps_runtime.detectors.motion.mosaic import Mosaic
from edgecaps_runtime.detectors.motion.regions import changed_regions
from edgecaps_runtime.imaging.boxes import areas, intersections


@given(st.lists(st.tuples(*[st.integers(0, 59)] * 2, *[st.integers(1, 20)] * 2), min_size=1, max_size=25))
def test_regions_do_not_overlap_and_every_pixel_of_the_mosaic_finds_its_way_back(patches):
    changed, places = np.zeros((60, 240), np.uint8), np.arange(1, 240 * 480 + 1).reshape(240, 480)
    for x, y, width, height in patches:
        changed[y : y + height, 4 * x : 4 * x + width] = 255
    regions = changed_regions(changed, places)
    assert (intersections(regions, regions).sum(axis=1) == areas(regions)).all()
    mosaic = Mosaic(regions)
    packed = mosaic.gather(places)
    rows, columns = packed.nonzero()
    back = mosaic.in_frame(np.column_stack([columns, rows, columns + 1, rows + 1]))
    assert (places[back[:, 1], back[:, 0]] == packed[rows, columns]).all()
    assert len(rows) == areas(regions).sum()

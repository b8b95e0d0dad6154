import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps_runtime.imaging.ink import FAINTEST_INK, SLACK, find_ink

pytestmark = pytest.mark.kernel
INK_LEVEL = 0.25  # This is exact in binary, so rounding decides no tie.


def with_numpy(frame, window, box):
    left, top, right, bottom = window
    mark = frame[top:bottom, left:right]
    ground = np.median(np.concatenate([mark[0], mark[-1], mark[:, 0], mark[:, -1]]), axis=0)
    contrast = (mark - ground).sum(axis=2)
    is_light = contrast.sum() > 0
    contrast = contrast if is_light else -contrast
    if contrast.max() >= 3 * FAINTEST_INK:
        rows, columns = np.nonzero(contrast > INK_LEVEL * contrast.max())
        ink = np.array([left + columns.min(), top + rows.min(), left + columns.max() + 1, top + rows.max() + 1])
        tight = np.where(np.abs(ink - box) > SLACK, ink, box)
        box = tight if (tight[2:] > tight[:2]).all() else box
    return box.tolist(), ground.astype(np.uint8).tolist(), is_light


@given(st.integers(0, 2**32), st.sampled_from([4, 20, 100, 600]), st.integers(1, 40), st.integers(-110, 110))
def test_ink_is_found_as_by_numpy(seed, side, noise, contrast):
    random = np.random.default_rng(seed)
    frame = random.integers(110, 110 + noise, (side, side, 3)) - random.integers(0, 60, 3)
    (x1, x2), (y1, y2) = np.sort(random.integers(0, side, (2, 2)))
    frame[y1 : y2 + 1, x1 : x2 + 1] += contrast
    frame = frame.clip(0, 255).astype(np.uint8)
    windows = np.hstack([random.integers(0, side // 2, (5, 2)), random.integers(side // 2, side + 1, (5, 2))])
    loose = windows + random.uniform(0, 2, (5, 4)) * (1, 1, -1, -1)
    boxes, grounds, is_light = loose.copy(), np.empty((5, 3), np.uint8), np.empty(5, bool)
    find_ink(frame.reshape(side, -1), windows.astype(float), INK_LEVEL, boxes, grounds, is_light)
    expected = [with_numpy(frame, window, box) for window, box in zip(windows, loose, strict=True)]
    assert list(zip(boxes.tolist(), grounds.tolist(), is_light, strict=True)) == expected

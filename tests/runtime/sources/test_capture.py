from contextlib import closing

import numpy as np
import pytest

from edgecaps import UserError
from edgecaps_runtime.sources.capture import Capture
from tests.runtime.scenes import Script

FRAMES = [np.full((4, 4, 3), level, np.uint8) for level in range(5)]


def levels(*routes):
    with closing(Capture("it", routes, "Mend it.")) as capture:
        capture.open()
        return [int(decoded.image.max()) for decoded in iter(capture.read, None)]


def test_a_route_is_open_only_once_it_has_given_a_frame():
    assert levels(Script([None], name="hardware"), Script(FRAMES)) == [0, 1, 2, 3, 4]
    with pytest.raises(UserError, match=r"Cannot open it \(a: it gave no frame; b: refused\). Mend it."):
        levels(Script([None], name="a"), Script([UserError("refused")], name="b"))


def test_a_camera_that_comes_up_between_two_tries_gets_the_better_route():
    assert levels(Script([UserError("down"), FRAMES[3]], live=True), Script(FRAMES, live=True)) == [3]


def test_a_file_goes_on_by_its_next_route_or_says_where_it_stopped():
    def breaking():
        return Script([*FRAMES[:3], UserError("it crashed")], name="hardware")

    assert levels(breaking(), Script(FRAMES)) == [0, 1, 2, 3, 4]
    for others in [], [Script(FRAMES[:3])]:
        with pytest.raises(UserError, match=r"stopped after 3 frames \(hardware: it crashed\)"):
            levels(breaking(), *others)

"""The tracker with pixels. The detector is a script, so that each test says what it misses."""

import cv2
import numpy as np
import pytest

from edgecaps_runtime.tracking.tracker import Tracker
from edgecaps_runtime.types import BoxTraits, Detections, Size

pytestmark = pytest.mark.kernel
VIEW = Size(640, 480)
JITTERY = BoxTraits(evidence=0.8, jitters=True)
GROUND = cv2.resize(np.random.default_rng(0).integers(70, 130, (30, 40, 3), np.uint8), VIEW)
COAT = np.random.default_rng(1).integers(150, 255, (4, 4, 3), np.uint8)


def drawn(box, coat=COAT, ground=GROUND):
    x, y, right, bottom = box
    scale = (right - x) / 64, (bottom - y) / 64
    transform = np.array([[scale[0], 0, x + scale[0] / 2 - 0.5], [0, scale[1], y + scale[1] / 2 - 0.5]])
    return cv2.warpAffine(cv2.resize(coat, (64, 64)), transform, VIEW, ground.copy(), borderMode=cv2.BORDER_TRANSPARENT)


def tracked(frames, fps):
    """The confirmed tracks' boxes after each frame, which is a picture and rows of a box and its score."""
    tracker = Tracker()
    for number, (image, rows) in enumerate(frames):
        rows = np.array(rows, float).reshape(-1, 5)
        tracker.predict(number / fps)
        tracker.follow(image)
        tracks = tracker.update(Detections(rows[:, :4].copy(), rows[:, 4].copy()), JITTERY, VIEW)
        yield {int(track["id"]): track["box"].tolist() for track in tracks if track["id"]}


def square(x, y, side):
    return x, y, x + side, y + side


@pytest.mark.parametrize("fps", [3, 25, 60])
@pytest.mark.parametrize("side", [4, 16, 240])
@pytest.mark.parametrize("coat", [COAT, np.full((1, 1, 3), 230, np.uint8)], ids=["patterned", "plain"])
def test_an_object_that_turns_while_it_is_undetected_is_followed(coat, side, fps):
    times = np.arange(0, 2.01, 1 / fps)
    boxes = [square(20 + 0.7 * side * min(time, 1), 20 + 0.7 * side * max(time - 1, 0), side) for time in times]
    frames = [(drawn(box, coat), [(*box, 0.9)] if time < 1.01 else []) for box, time in zip(boxes, times, strict=True)]
    assert list(tracked(frames, fps))[-1] == {1: pytest.approx(boxes[-1], abs=0.3 * side)}


def test_a_box_moves_as_its_pixels_do_or_is_seldom_left_where_it_was():
    """A track's first move is the hardest to find, since nothing is known of its velocity."""
    random = np.random.default_rng(0)
    errors = []
    left = 0
    for side in random.integers(8, 150, 400):
        right, down = random.uniform(-0.4, 0.4, 2) * random.choice([0.1, 1], 2)
        first, second = square(200, 150, side), square(200 + right * side, 150 + down * side, side)
        box = list(tracked([(drawn(first), [(*first, 1)]), (drawn(second), [])], 10))[-1][1]
        error = (np.abs(np.subtract(box, second)).max() - 0.5) / side
        if box == list(first):
            left += error > 0.08
        else:
            errors.append(error)
    assert left < 0.15 * 400
    assert np.percentile(errors, 90) < 0.08
    assert np.percentile(errors, 99) < 0.2


@pytest.mark.parametrize("image", [GROUND, np.zeros_like(GROUND)], ids=["textured", "blank"])
def test_boxes_that_show_no_object_are_tracked_by_their_motion(image):
    states = list(tracked([(image, [(*square(15 * n, 50, 12), 0.9)]) for n in range(30)], 10))
    assert states[-1] == {1: pytest.approx(square(435, 50, 12), abs=1)}


def test_a_post_in_front_does_not_hold_a_track_back():
    frames = []
    for n in range(50):
        box = 100 + 2 * n, 100, 112 + 2 * n, 130
        image = drawn(box)
        image[:, 150:156] = 0
        frames.append((image, [] if 19 < n < 28 else [(*box, 0.9)]))
    assert list(tracked(frames, 10))[-1] == {1: pytest.approx((198, 100, 210, 130), abs=1)}


def test_a_lost_track_ends_and_does_not_wander_on_weak_boxes():
    frames = [(drawn(square(100, 100 + n, 16)), [(*square(100, 100 + n, 16), 0.9)]) for n in range(30)]
    frames += [(GROUND, [])] * 20 + [(GROUND, [(*square(112, 140 - n // 3, 16), 0.45)]) for n in range(50)]
    assert list(tracked(frames, 25))[-1] == {}


@pytest.mark.parametrize(("step", "tracks"), [(0, 0), (2, 1)])
def test_what_is_only_glimpsed_now_and_then_is_an_object_if_it_travels(step, tracks):
    boxes = [square(100 + step * n, 100, 16) for n in range(40)]
    frames = [(drawn(box), [(*box, 0.25)] if n % 6 == 0 else []) for n, box in enumerate(boxes)]
    assert len(list(tracked(frames, 25))[-1]) == tracks

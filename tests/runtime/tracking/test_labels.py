import numpy as np
import pytest

from edgecaps_runtime.tracking.labels import ScoreSmoother
from edgecaps_runtime.tracking.lifecycle import Lifecycle
from edgecaps_runtime.types import TrackedObject


@pytest.mark.parametrize(("shown", "expected"), [("AABA", "A"), ("B" + "A" * 10, "A"), ("A" * 1000 + "B" * 15, "B")])
@pytest.mark.parametrize("phase", range(8))
def test_the_label_outlasts_a_mistake_and_follows_a_change(shown, expected, phase):
    smoother = ScoreSmoother()
    for frame, label in enumerate(shown[0] * phase * (len(shown) > 100) + shown):
        if smoother.is_due(frame / 30):
            smoother.add(np.float32([0.95, 0.05] if label == "A" else [0.1, 0.8]), frame / 30)
    assert "AB"[smoother.best] == expected


def label_after_a_short_change(prepare):
    smoother = ScoreSmoother()
    for frame in range(45 + 12):
        if frame == 45:
            prepare(smoother)
        if smoother.is_due(frame / 30):
            smoother.add(np.float32([0.95, 0.05] if frame < 45 else [0.05, 0.95]), frame / 30)
    return smoother.best


def test_what_travels_keeps_its_label_through_a_bad_spell():
    assert label_after_a_short_change(lambda smoother: setattr(smoother, "may_change", False)) == 0


def test_what_comes_out_of_hiding_is_soon_named_afresh():
    def hide(smoother):
        smoother.may_change = False
        smoother.forget_most()

    assert label_after_a_short_change(hide) == 1


def test_a_label_that_becomes_unknown_is_a_change():
    lifecycle, kinds = Lifecycle(), []
    for label in None, "a", "a", None, None, "a":
        found = TrackedObject(1, (0, 0, 9, 9), label, 0.5, False, 0, (0, 0, 9, 9), None)
        kinds += [(kind, own.label) for kind, own in lifecycle.changes([found], [])]
    assert kinds == [("began", None), ("named", "a"), ("changed", None), ("changed", "a")]

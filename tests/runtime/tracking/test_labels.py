import numpy as np
import pytest

from edgecaps_runtime.tracking.confirmed import ConfirmedTrack
from edgecaps_runtime.tracking.labels import Votes
from edgecaps_runtime.types import TrackedObject


@pytest.mark.parametrize(("shown", "expected"), [("AABA", "A"), ("B" + "A" * 10, "A"), ("A" * 1000 + "B" * 15, "B")])
@pytest.mark.parametrize("phase", range(8))
def test_the_label_outlasts_a_mistake_and_follows_a_change(shown, expected, phase):
    votes = Votes()
    for frame, label in enumerate(shown[0] * phase * (len(shown) > 100) + shown):
        if votes.is_due(frame / 30):
            votes.add(np.float32([0.95, 0.05] if label == "A" else [0.1, 0.8]), frame / 30)
    assert "AB"[votes.best] == expected


@pytest.mark.parametrize(("seconds", "is_final", "expected"), [(10, False, 0), (30, False, 1), (30, True, 0)])
def test_what_travels_has_the_label_of_its_whole_life_until_its_counts_are_final(seconds, is_final, expected):
    votes = Votes()
    votes.has_travelled = True
    for time in np.arange(0, 15 + seconds, 0.5):
        votes.add(np.float32([0.95, 0.05] if time < 15 else [0.05, 0.95]), time)
        votes.is_final = is_final
    assert votes.best == expected


def test_a_label_that_becomes_unknown_is_a_change():
    track = ConfirmedTrack(row=None)
    kinds = []
    for label in None, "a", "a", None, None, "a":
        found = TrackedObject(1, (0, 0, 9, 9), label, 0.5, False, 0, (0, 0, 9, 9), None)
        kinds += [(kind, own.label) for kind, own in track.show(found)]
    assert kinds == [("began", None), ("named", "a"), ("changed", None), ("changed", "a")]

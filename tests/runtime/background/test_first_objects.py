import numpy as np

from edgecaps_runtime.background.first_objects import FirstObjects
from edgecaps_runtime.tracking.state import TRACK


def travelling(*rows):
    """Each row is the time at which a track began, and the left sides of its first and its present box."""
    tracks = np.zeros(len(rows), TRACK)
    tracks["id"], tracks["has_travelled"] = np.arange(len(rows)) + 1, True
    for track, (began, start, now) in zip(tracks, rows, strict=True):
        track["began"], track["start"], track["box"] = began, (start, 20, start + 10, 30), (now, 20, now + 10, 30)
    return tracks


def test_a_first_objects_place_is_given_once_and_only_when_it_is_clear():
    first = FirstObjects(5.0)
    assert not len(first.vacated(travelling((5.0, 50, 62))))
    assert not len(first.vacated(travelling((5.0, 50, 75), (6.0, 0, 45))))
    assert first.vacated(travelling((5.0, 50, 90), (6.0, 0, 70))).tolist() == [[40, 10, 70, 40]]
    assert not len(first.vacated(travelling((5.0, 50, 99), (6.0, 0, 80))))

import pytest

from edgecaps.data.formats.mot import TrueBox
from edgecaps.evaluation.tracks import ClipScorer, figures_of
from edgecaps_runtime.types import TrackedObject


def true(identity, x, counts=True):
    return TrueBox(identity, (x, 0, x + 10, 10), "car", counts)


def found(track, x, label="car", side=10):
    return TrackedObject(track, (x, 0, x + side, side), label, 1, False, 0, None, None)


def figures(frames, loose=False):
    scorer = ClipScorer(loose, has_ids=True)
    for frame in frames:
        scorer.add(*frame)
    return figures_of(scorer.totals(), has_ids=True)


def test_figures_worked_out_by_hand():
    frames = [
        ([true(1, 0), true(2, 50), true(3, 90, counts=False)], [found(7, 1), found(8, 50, "van"), found(9, 90)]),
        ([true(1, 0), true(2, 50)], [found(7, 5, None), found(9, 56)]),  # IoUs of 1/3 and 1/4
        ([true(1, 0)], []),
        ([true(1, 0)], [found(5, 0)]),
    ]
    assert figures(frames) == pytest.approx(
        {"recall": 4 / 6, "precision": 4 / 5, "f1": 8 / 11, "named_f1": 4 / 10, "label_accuracy": 2 / 4, "idf1": 6 / 11}
        | {"frames": 4, "true_boxes": 6, "missed": 2, "false": 1, "misnamed": 2}
        | {"switches": 1, "tracks": 4, "objects": 2}
    )


def test_a_match_that_still_holds_is_no_switch_though_another_fits_better():
    assert figures([([true(1, 0)], [found(7, 0)]), ([true(1, 0)], [found(7, 4), found(8, 0)])])["switches"] == 0


def test_loose_truth_takes_a_small_box_in_it_but_not_a_huge_one():
    frames = [([true(1, 10)], [box]) for box in (found(1, 12, side=2), found(1, 20, side=2))]
    assert [figures(frames, loose)["missed"] for loose in (False, True)] == [2, 1]
    assert figures([([TrueBox(1, (20, 20, 24, 24), "car", True)], [found(1, 0, side=44)])], loose=True)["missed"] == 1


def test_what_is_found_in_a_large_ignored_region_is_neither_right_nor_wrong():
    truth = [TrueBox(9, (0, 0, 160, 30), None, False), TrueBox(1, (100, 10, 110, 20), "a", True)]
    boxes = (10, 10, 20, 20), (100, 10, 110, 20), (50, 27, 60, 37)
    objects = [TrackedObject(n, box, "a", 1, False, 0, box, None) for n, box in enumerate(boxes)]
    errors = ClipScorer(False, True).add(truth, objects)
    assert (errors.right, errors.false) == ([objects[1]], [objects[2]])

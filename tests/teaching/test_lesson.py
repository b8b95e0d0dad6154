import numpy as np

from edgecaps.teaching.labels import labels_of
from edgecaps.teaching.lesson import Lesson, TrackBoxes
from edgecaps.teaching.survey import MOVER, Survey
from edgecaps.teaching.teacher import Answer
from edgecaps_runtime.types import Size

PERSON, WEAK, DOG, NOTHING = (0.9, 0), (0.4, 0), (0, 0.9), (0, 0)


def box_of(lane, frame=0, side=40):
    return [10 * frame, 100 * lane, 10 * frame + side, 100 * lane + side]


def lesson_of(*lanes, sides=(40,) * 5):
    """Each lane has a mover, and the teacher's scores for it in each frame."""
    frames = [[box_of(lane, frame, sides[lane]) for lane in range(len(lanes))] for frame in range(len(lanes[0]))]
    movers = np.array([(n, lane, box) for n, boxes in enumerate(frames) for lane, box in enumerate(boxes)], MOVER)
    answers = (Answer(np.array(boxes, float), np.array(lanes, float)[:, n]) for n, boxes in enumerate(frames))
    labels = {n: labels_of(answer, {"person": 0}, 0.7) for n, answer in enumerate(answers)}
    return Lesson(Survey(None, Size(640, 480), None, movers), labels, 1.0)


def test_what_a_sharp_teacher_names_otherwise_or_never_boxes_is_something_else():
    lesson = lesson_of([PERSON] * 12, [DOG] * 11 + [PERSON], [NOTHING] * 12)
    assert lesson.other_movers == [1, 2]
    assert lesson.examples_in(11).boxes.tolist() == [box_of(0, 11)]


def test_what_a_half_blind_teacher_misses_or_misnames_is_not_learnt_as_background():
    lesson = lesson_of([PERSON, NOTHING, NOTHING] * 4, [DOG, DOG, PERSON] * 4, [NOTHING] * 12)
    examples = lesson.examples_in(0)
    assert lesson.other_movers == []
    assert examples.doubtful.tolist() == [box_of(1)]
    assert examples.unlabelled.tolist() == [box_of(1), box_of(2)]


def test_a_weak_box_on_a_mover_and_a_wanted_track_s_box_are_examples():
    lesson = lesson_of([PERSON], [WEAK], [NOTHING])
    assert lesson.examples_in(0).boxes.tolist() == [box_of(0), box_of(1)]
    tracked = np.array([np.add(box_of(0), 2), box_of(2)])
    assert lesson.examples_in(0, TrackBoxes(tracked)).boxes.tolist() == [box_of(0), box_of(2), box_of(1)]


def test_a_box_that_is_too_small_to_be_exact_is_left_to_the_tracks():
    examples = lesson_of([PERSON], [PERSON], [PERSON], sides=(40, 40, 12)).examples_in(0)
    assert examples.boxes.tolist() == [box_of(0), box_of(1)]
    assert examples.doubtful.tolist() == [box_of(2, side=12)]

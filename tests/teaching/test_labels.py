import numpy as np

from edgecaps.teaching.labels import labels_of
from edgecaps.teaching.teacher import Answer

CAR, TRUCK = 0, 2


def box_at(left):
    return [left, 0, left + 20, 20]


def test_only_what_the_teacher_is_sure_of_is_an_example_and_each_object_once():
    rows = [
        (0, [0.9, 0, 0]),
        (1, [0, 0, 0.8]),  # The same vehicle has a second box, of another class.
        (50, [0.4, 0, 0.4]),
        (100, [0.4, 0, 0]),
        (150, [0, 0.9, 0]),
        (200, [0.1, 0, 0]),
    ]
    answer = Answer(np.array([box_at(left) for left, _ in rows], float), np.array([scores for _, scores in rows]))
    labels = labels_of(answer, {"car": CAR, "truck": TRUCK}, 0.7)
    assert labels.sure.boxes.tolist() == [box_at(0), box_at(50)]
    assert labels.sure.class_scores.tolist() == [[0.9, 0.8], [0.4, 0.4]]
    assert (labels.weak.boxes.tolist(), labels.others.boxes.tolist()) == ([box_at(100)], [box_at(150)])


def test_an_empty_answer_gives_no_labels():
    assert not any(map(len, labels_of(Answer(np.zeros((0, 4)), np.zeros((0, 1))), {"person": 0}, 0.7)))


def test_a_cyclist_is_one_example_of_a_bicycle_unless_only_people_are_wanted():
    answer = Answer(np.array([[13.0, 10, 27, 44], [6, 32, 34, 54]]), np.array([[0.9, 0], [0, 0.6]]))
    labels = labels_of(answer, {"person": 0, "bicycle": 1}, 0.7)
    assert (labels.sure.boxes.tolist(), labels.sure.class_scores.tolist()) == ([[6, 10, 34, 54]], [[0, 0.9]])
    assert not len(labels.weak)
    assert labels_of(answer, {"person": 0}, 0.7).sure.boxes.tolist() == [[13, 10, 27, 44]]


def test_a_lorry_s_cab_is_no_car():
    answer = Answer(np.array([[0.0, 0, 100, 60], [70, 20, 100, 60]]), np.array([[0, 0.8], [0.95, 0]]))
    labels = labels_of(answer, {"car": 0, "truck": 1}, 0.7)
    assert labels.sure.boxes.tolist() == [[0, 0, 100, 60]]

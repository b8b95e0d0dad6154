"""Road users. A COCO detector boxes a cyclist as a person and a bicycle, and a driver as a person and a car."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgecaps_runtime.imaging.boxes import areas, intersections, sizes
from edgecaps_runtime.types import Array, Detections

PEOPLE = {"person", "people", "pedestrian", "rider"}
RIDDEN = {"bicycle", "bike", "motorcycle", "motorbike", "motor", "moped", "scooter"}
ENCLOSING = {"car", "van", "truck", "lorry", "bus", "tram", "train"}

# A rider's box ends between these shares of the machine's height, from its top. Someone in front of it stands lower.
RIDERS_FEET = 0.15, 1.05
MIN_SHARED_WIDTH = 0.4  # of the narrower box
MAX_RIDER_HEIGHT = 2.5  # in heights of the machine
# Someone in a vehicle shows through a window, so their box ends above this share of the vehicle's height.
WINDOW_SILL = 0.7
MIN_ENCLOSED = 0.9  # of the person's box


class Riders:
    """Joins each rider with the machine into one box of the machine's class, and drops the people inside vehicles."""

    def __init__(self, classes: Sequence[str]) -> None:
        names = [name.casefold() for name in classes]
        self._is_person = np.array([name in PEOPLE for name in names], bool)
        self._is_ridden = np.array([name in RIDDEN for name in names], bool)
        self._is_enclosing = np.array([name in ENCLOSING for name in names], bool)
        # A lorry's cab is often boxed as a car, and a cyclist now as a person and now as a bicycle.
        self._kinds = np.arange(len(names))
        self._kinds[self._is_enclosing] = -1
        self._kinds[self._is_person | self._is_ridden] = -2

    def __call__(self, found: Detections) -> Detections:
        if found.class_scores is None:
            return found
        classes = found.class_scores.argmax(axis=1)
        people = np.flatnonzero(self._is_person[classes])
        machines = np.flatnonzero(self._is_ridden[classes])
        vehicles = np.flatnonzero(self._is_enclosing[classes] & ~found.is_weak)
        boxes, scores, class_scores = found.boxes.copy(), found.scores.copy(), found.class_scores.copy()
        is_kept = np.ones(len(found), bool)
        is_kept[people] = ~_are_inside(boxes[people], boxes[vehicles]).any(axis=1)
        for person, rides in zip(people, _ride(boxes[people], boxes[machines]), strict=True):
            if not (is_kept[person] and rides.any()):
                continue
            ridden = machines[rides]
            machine = ridden[found.scores[ridden].argmax()]
            boxes[person, :2] = np.minimum(boxes[person, :2], boxes[machine, :2])
            boxes[person, 2:] = np.maximum(boxes[person, 2:], boxes[machine, 2:])
            scores[person] = max(scores[person], scores[machine])
            class_scores[person] = found.class_scores[machine] * ~self._is_person
            class_scores[person, classes[machine]] = found.class_scores[[person, machine]].max()
            is_kept[ridden] = False
        joined = replace(found, boxes=boxes, scores=scores, class_scores=class_scores, kinds=self._kinds[classes])
        return joined[is_kept]


def _feet(people: Array, others: Array) -> Array:
    """Returns where each person's box ends, as a share of each other box's height from its top, as [P, O]."""
    return np.asarray((people[:, 3, None] - others[:, 1]) / np.maximum(sizes(others)[:, 1], 1))


def _ride(people: Array, machines: Array) -> Array:
    feet = _feet(people, machines)
    shared = np.minimum(people[:, 2, None], machines[:, 2]) - np.maximum(people[:, 0, None], machines[:, 0])
    narrower = np.minimum(sizes(people)[:, 0, None], sizes(machines)[:, 0])
    is_over = (shared > MIN_SHARED_WIDTH * narrower) & (people[:, 1, None] < machines[:, 1])
    fits = sizes(people)[:, 1, None] < MAX_RIDER_HEIGHT * sizes(machines)[:, 1]
    return np.asarray(is_over & fits & (RIDERS_FEET[0] < feet) & (feet < RIDERS_FEET[1]))


def _are_inside(people: Array, vehicles: Array) -> Array:
    is_enclosed = intersections(people, vehicles) > MIN_ENCLOSED * areas(people)[:, None]
    return np.asarray(is_enclosed & (_feet(people, vehicles) < WINDOW_SILL))

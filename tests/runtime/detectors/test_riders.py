import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps_runtime.detectors.riders import Riders
from edgecaps_runtime.types import Detections

CLASSES = ["Person", "bicycle", "motorcycle", "bus"]
RIDER, MACHINE, BUS = (13, 10, 27, 44), (6, 32, 34, 54), (0, 0, 200, 80)


def road_users(*rows):
    numbers = [[name.lower() for name in CLASSES].index(name) for name, _ in rows]
    boxes = np.array([box for _, box in rows], float).reshape(-1, 4)
    found = Riders(CLASSES)(Detections(boxes, np.full(len(rows), 0.8), class_scores=0.8 * np.eye(4)[numbers]))
    names = [CLASSES[number].lower() for number in found.class_scores.argmax(axis=1)]
    return list(zip(names, map(tuple, found.boxes.tolist()), strict=True))


@pytest.mark.parametrize("machine", ["bicycle", "motorcycle"])
def test_a_rider_and_the_machine_are_one_box(machine):
    assert road_users(("person", RIDER), (machine, MACHINE)) == [(machine, (6, 10, 34, 54))]


def test_a_cyclist_in_front_of_a_bus_still_counts():
    users = road_users(("person", RIDER), ("bicycle", MACHINE), ("bus", BUS))
    assert sorted(name for name, _ in users) == ["bicycle", "bus"]


@pytest.mark.parametrize("person", [(20, 10, 40, 35), (170, 15, 182, 45)], ids=["passenger", "driver"])
def test_someone_in_a_bus_is_the_bus(person):
    assert road_users(("person", person), ("bus", BUS)) == [("bus", BUS)]


@pytest.mark.parametrize(
    "rows",
    [
        [("person", (13, 25, 27, 62)), ("bicycle", MACHINE)],
        [("person", (33, 10, 47, 50)), ("bicycle", MACHINE)],
        [("person", (50, 30, 66, 79)), ("bus", BUS)],
        [("person", (50, -20, 66, 10)), ("bus", BUS)],
    ],
    ids=["in front of a bicycle", "beside it", "in front of a bus", "behind it"],
)
def test_a_walker_stays_a_walker(rows):
    assert road_users(*rows) == rows


corners, sides = st.integers(0, 40), st.integers(0, 40)
boxes = st.builds(lambda x, y, width, height: (x, y, x + width, y + height), corners, corners, sides, sides)


@given(st.lists(st.tuples(st.sampled_from(["person", "bicycle", "bus"]), boxes), max_size=6))
def test_nothing_is_added_and_every_vehicle_stays(rows):
    users = road_users(*rows)
    assert len(users) <= len(rows)
    assert [row for row in users if row[0] == "bus"] == [row for row in rows if row[0] == "bus"]
    assert any(name == "bicycle" for name, _ in users) == any(name == "bicycle" for name, _ in rows)

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from edgecaps.data.dataset import Sample
from edgecaps.data.load import load_data
from edgecaps.data.splits import validation_mask


@given(st.lists(st.tuples(st.sampled_from("abc"), st.none() | st.sampled_from("pqrstuvwxyz")), min_size=1, max_size=90))
def test_a_split_keeps_groups_whole_and_every_class_in_training(members):
    held = validation_mask([Sample(None, "", label, group) for label, group in members])
    sides = [[member for member, is_held in zip(members, held, strict=True) if is_held == side] for side in (0, 1)]
    assert {group for _, group in sides[0]} & {group for _, group in sides[1]} <= {None}
    assert {label for label, _ in sides[0]} == {label for label, _ in members}


def test_a_tenth_of_each_class_is_held_out():
    samples = load_data("digits", "train").samples
    assert set(
        Counter(s.label for s, held in zip(samples, validation_mask(samples), strict=True) if held).values()
    ) == {40}

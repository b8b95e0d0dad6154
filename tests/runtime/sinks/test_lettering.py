import numpy as np

from edgecaps_runtime.sinks import lettering
from tests.helpers import need


def test_names_in_any_script_are_drawn():
    need(lettering._font(frozenset("猫犬"), 14), "a CJK font")
    cat, dog = (lettering.lettering(name, 14, (255, 255, 255)) for name in "猫犬")
    assert cat.shape[1] < 25
    assert not np.array_equal(cat, dog)

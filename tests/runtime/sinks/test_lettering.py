import subprocess

import numpy as np
import pytest

from edgecaps_runtime.drawing import lettering
from tests.helpers import need, program


@pytest.mark.full
def test_names_in_any_script_are_drawn():
    need(subprocess.check_output([program("fc-list"), ":lang=zh"]), "a CJK font")
    cat, dog = (lettering.lettering(name, 14, (255, 255, 255)) for name in "猫犬")
    assert cat.shape[1] < 25
    assert not np.array_equal(cat, dog)

import numpy as np
import pytest

from edgecaps_runtime.tracking.labels import ScoreSmoother


@pytest.mark.parametrize(("shown", "expected"), [("AABA", "A"), ("B" + "A" * 10, "A"), ("A" * 1000 + "B" * 15, "B")])
@pytest.mark.parametrize("phase", range(8))
def test_verdicts(shown, expected, phase):
    verdict = ScoreSmoother()
    for label in shown[0] * phase * (len(shown) > 100) + shown:
        if verdict.wants_reading():
            verdict.add(np.float32([0.95, 0.05] if label == "A" else [0.1, 0.8]))
    assert "AB"[verdict.best] == expected

import pytest

from edgecaps.training.plateau import periods_to_skip


@pytest.mark.parametrize(
    ("losses", "skipped"),
    [([], 0), ([1, 1], 0), ([1, 1.1, 0.9], 0), ([1, 1.1, 0.995], 3), ([3, 2, 1, 1, 1], 1), ([1] * 6, 0)],
)
def test_a_plateau_skips_to_the_cool_down(losses, skipped):
    assert periods_to_skip(losses, len(losses), 8) == skipped

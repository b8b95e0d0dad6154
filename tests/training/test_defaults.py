import pytest

from edgecaps.data.stats import DatasetStats
from edgecaps.training.defaults import choose_settings
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.types import Size


def test_the_defaults_suit_40_images_and_400_000():
    few, many = (
        choose_settings({}, DatasetStats(Size(640, 480), 3, Framing(), False), count) for count in (40, 400_000)
    )
    assert few.epochs >= 100
    assert few.batch_size <= 40
    assert 5 <= many.epochs <= 20
    assert str(few.vlr) == "16x16"
    assert max(few.hr) <= 64


@pytest.mark.parametrize(
    ("side", "given", "vlr"),
    [(32, {}, "8x8-16x16"), (12, {}, "8x8-12x12"), (6, {}, "8x8"), (32, {"hr": Size(12, 12)}, "8x8-12x12")],
)
def test_small_images_get_a_range_of_sizes(side, given, vlr):
    assert str(choose_settings(given, DatasetStats(Size(side, side), 3, Framing(), False), 1000).vlr) == vlr

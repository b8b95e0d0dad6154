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

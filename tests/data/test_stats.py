import numpy as np

from edgecaps.data.load import load_data
from edgecaps.data.stats import dataset_stats
from tests.helpers import digit_images


def test_the_stats_find_the_framing_and_the_polarity():
    images, names = digit_images()
    found = dataset_stats(load_data("digits", "test"))
    assert (found.size, found.channels, found.framing.background, found.either_polarity) == ((20, 20), 1, "dark", False)
    assert 1.25 < found.framing.margin < 1.5
    images[::2] = 255 - images[::2]
    np.savez("mixed.npz", images=images, labels=names)
    assert dataset_stats(load_data("mixed.npz", "train")).either_polarity

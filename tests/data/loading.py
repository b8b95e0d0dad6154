"""What the tests of the readers ask of `load_data`."""

from pathlib import Path

import numpy as np

from edgecaps.data.load import load_data
from tests.helpers import save_image


def labels(data, purpose="train", **options):
    return [sample.label for sample in load_data(data, purpose, **options).samples]


def pixels(data, **options):
    return np.array([sample.read() for sample in load_data(data, "train", **options).samples])


def make(*names):
    for name in names:
        save_image(Path(name))

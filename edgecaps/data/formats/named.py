"""Built-in data sets, which a user selects by name."""

from pathlib import Path

import numpy as np

from edgecaps.data.dataset import Sample
from edgecaps.data.formats.arrays import samples_from_arrays
from edgecaps.data.formats.idx import read_idx
from edgecaps.data.formats.mat import read_mat
from edgecaps_runtime.imaging.images import read_image
from edgecaps_runtime.system.downloads import fetch

SVHN_SITE = "http://ufldl.stanford.edu/housenumbers/"
MNIST_SITE = "https://ossci-datasets.s3.amazonaws.com/mnist/"
CHECKSUMS = {
    "train_32x32.mat": "md5:e26dedcc434d2e4c54c9b2d4a06d8373",
    "test_32x32.mat": "md5:eb5a983be6a315427106f1b164d9cef3",
    "train-images-idx3-ubyte.gz": "md5:f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte.gz": "md5:d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte.gz": "md5:9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte.gz": "md5:ec29112dd5afa0611ce80d1b7f02629c",
}


def digits(split: str) -> list[Sample]:
    """Returns a split of OpenCV's sheet of 20x20 digits.

    Each digit has five rows of 100 images, and the last row is the test split.
    """
    sheet = read_image(Path(__file__).with_name("digits.png"))
    cells = sheet.reshape(10, 5, 20, 100, 20).transpose(0, 1, 3, 2, 4)
    images = (cells[:, 4:] if split == "test" else cells[:, :4]).reshape(-1, 20, 20)
    return samples_from_arrays("digits", images, np.arange(10).repeat(len(images) // 10))


def svhn(split: str) -> list[Sample]:
    return read_mat(_download(SVHN_SITE, f"{split}_32x32.mat"))


def mnist(split: str) -> list[Sample]:
    prefix = "t10k" if split == "test" else "train"
    _download(MNIST_SITE, f"{prefix}-labels-idx1-ubyte.gz")
    return read_idx(_download(MNIST_SITE, f"{prefix}-images-idx3-ubyte.gz"))


def _download(site: str, name: str) -> Path:
    return fetch(site + name, CHECKSUMS[name])


NAMED = {"digits": digits, "svhn": svhn, "mnist": mnist}

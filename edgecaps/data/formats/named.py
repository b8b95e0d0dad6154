"""The built-in data sets, which a user selects by name, and their formats: SVHN's .mat and MNIST's IDX."""

import gzip
import struct
import zlib
from pathlib import Path
from typing import IO, cast

import numpy as np

from edgecaps.data.dataset import Sample
from edgecaps.data.formats.arrays import samples_from_arrays
from edgecaps.data.storage import read_stream
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import read_image
from edgecaps_runtime.system.downloads import fetch
from edgecaps_runtime.types import Array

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
_MAX_DEFLATE_RATIO = 1032


def digits(split: str) -> list[Sample]:
    """Cuts up OpenCV's sheet of 20x20 digits. Each digit has five rows of 100, and its last row is the test split."""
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


def read_mat(path: Path) -> list[Sample]:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        content = loadmat(path, variable_names=["X", "y"])
        images = content["X"].transpose(3, 0, 1, 2)
        labels = content["y"].ravel()
    except (MatReadError, ValueError, TypeError, IndexError, KeyError, NotImplementedError, OSError) as error:
        raise UserError(
            f"{path} is damaged, or lacks SVHN's X (height x width x 3 x N) and y. Use SVHN's cropped-digits files."
        ) from error
    if 1 <= labels.min() <= labels.max() <= 10:
        labels = labels % 10  # SVHN labels the digit 0 as 10.
    return samples_from_arrays(path, images, labels)


def read_idx(path: Path) -> list[Sample]:
    """Reads an IDX images file, with the labels in the file beside it if there is one."""
    beside = path.with_name(path.name.replace("images", "labels").replace("idx3", "idx1"))
    labels = _read_idx_array(beside) if beside != path and beside.exists() else None
    return samples_from_arrays(path, _read_idx_array(path), labels)


def _read_idx_array(path: Path) -> Array:
    zipped = path.suffix == ".gz"
    try:
        with cast(IO[bytes], gzip.open(path)) if zipped else path.open("rb") as stream:
            zeros, kind, rank = struct.unpack(">HBB", stream.read(4))
            if zeros or kind != 0x08:
                raise ValueError("its values are not unsigned bytes")
            shape = struct.unpack(f">{rank}I", stream.read(4 * rank))
            available = path.stat().st_size * (_MAX_DEFLATE_RATIO if zipped else 1)
            return read_stream(stream, shape, np.uint8, available, path)
    except (struct.error, gzip.BadGzipFile, zlib.error, ValueError, EOFError) as error:
        raise UserError(f"{path} is damaged or not an IDX file ({error}). Download it again.") from error

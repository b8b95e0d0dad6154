import functools
import gzip
import hashlib
import struct
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from edgecaps import UserError
from edgecaps.data import storage
from edgecaps.data.decode import crop_set
from edgecaps.data.formats import named
from edgecaps.data.load import load_data
from edgecaps_runtime.types import Shape
from tests.data.loading import labels, pixels

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 6, 5, 3), np.uint8)


@pytest.mark.parametrize(
    "arrays",
    [
        {"images": IMAGES / 255, "labels": ["b", "a", "b"]},
        {"images": IMAGES.transpose(0, 3, 1, 2), "labels": [1, 0, 1], "classes": ["a", "b"]},
        {"images": np.asfortranarray(IMAGES), "labels": [2, 1, 2], "classes": [b"a", b"b"]},
        {"images": IMAGES.astype(np.uint16) * 257, "labels": [[0, 1], [1, 0], [0, 1]], "classes": ["a", "b"]},
        {"images": IMAGES.astype(np.float32), "labels": [[1.0], [0.0], [1.0]], "classes": ["a", "b"]},
    ],
)
def test_an_npz_in_any_usual_form(arrays):
    np.savez_compressed("d.npz", **arrays)
    assert labels("d.npz") == ["b", "a", "b"]
    assert np.array_equal(pixels("d.npz"), IMAGES)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"images": IMAGES, "labels": [0, 1]}, "3 images and 2 labels"),
        ({"images": IMAGES / 128 - 1, "labels": [0, 1, 0]}, "run from"),
        ({"images": IMAGES[:, :3], "labels": [0, 1, 0]}, "unclear"),
        ({"images": IMAGES, "labels": np.array([0, 1, None])}, "unpickles nothing"),
        ({"images": IMAGES, "labels": [0, 5, 1], "classes": ["a", "b"]}, "names 2 classes"),
        ({"x": IMAGES}, "holds x"),
        ({"images": IMAGES, "format": 99}, "format 99"),
    ],
)
def test_an_unclear_npz_is_refused(arrays, cause):
    np.savez("d.npz", **arrays)
    with pytest.raises(UserError, match=cause):
        labels("d.npz")


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.astype(np.uint8).tobytes()


def test_a_header_that_claims_too_much_is_refused():
    Path("d-images-idx3-ubyte").write_bytes(struct.pack(">HBB3I", 0, 8, 3, 2**31, 28, 28))
    with zipfile.ZipFile("d.npz", "w") as archive, archive.open("images.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "|u1", "fortran_order": False, "shape": (2**31, 9, 9)})
    for name in "d-images-idx3-ubyte", "d.npz":
        with pytest.raises(UserError, match="more than the file holds"):
            labels(name)


def test_data_larger_than_memory_goes_to_disk(monkeypatch):
    monkeypatch.setattr(storage, "IN_MEMORY_BYTES", 100)
    np.savez_compressed("d.npz", images=IMAGES, labels=[0, 1, 0])
    crops = crop_set(load_data("d.npz", "train"), Shape(3, 6, 5)).crops
    assert isinstance(crops, np.memmap)
    assert np.array_equal(crops, IMAGES)


def test_named_sets_are_downloaded_once_against_their_checksums(monkeypatch):
    savemat("test_32x32.mat", {"X": IMAGES.transpose(1, 2, 3, 0), "y": [[10], [1], [9]]})
    Path("train-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(IMAGES[..., 0])))
    Path("train-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(np.array([4, 0, 2]))))
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=".")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for site in "SVHN_SITE", "MNIST_SITE":
            monkeypatch.setattr(named, site, f"http://127.0.0.1:{server.server_port}/")
        with pytest.raises(UserError, match="checksum"):
            labels("svhn", "test")
        with pytest.raises(UserError, match="save it as"):
            labels("svhn", "train")
        for file in Path().iterdir():
            monkeypatch.setitem(named.CHECKSUMS, file.name, f"md5:{hashlib.md5(file.read_bytes()).hexdigest()}")
        assert labels("svhn", "test") == ["0", "1", "9"]
        assert labels("mnist") == ["4", "0", "2"]
        server.shutdown()
    assert np.array_equal(pixels("mnist"), IMAGES[..., 0])

import struct
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edgecaps import UserError
from edgecaps_runtime.imaging import images
from edgecaps_runtime.imaging.images import read_image, shrink
from edgecaps_runtime.types import Shape
from tests.helpers import digit_images, save_image

PICTURE = np.kron(np.array([[(200, 30, 30), (20, 180, 60)], [(0, 0, 220), (240, 240, 240)]]), np.ones((16, 24, 1)))
PICTURE = PICTURE.astype(np.uint8)


def test_exif_orientation_is_applied(cli, trained):
    exif, digit = Image.Exif(), digit_images()[0][250]
    exif[0x0112] = 6
    turned = save_image(Path("turned.jpg"), np.rot90(digit), exif=exif, quality=100)
    assert np.abs(read_image(turned).astype(int) - digit).max() <= 3
    rows = cli.json("predict", trained, turned, save_image(Path("up.png"), digit))
    assert [row["label"] for row in rows] == ["2", "2"]


def test_sixteen_bits_are_scaled_not_clipped():
    assert read_image(save_image(Path("deep.png"), np.full((4, 4), 30000, np.uint16)))[0, 0] == 117


@pytest.mark.parametrize(
    "name", ["CMYK.JPG", "RGBA.png", "P.png", "P.gif", "RGB.bmp", "RGB.tiff", "RGB.webp", "L.pgm", "LA.png", "RGB.heic"]
)
def test_every_kind_of_file_gives_the_same_colours(name):
    path, mode = Path(name), name.partition(".")[0]
    if path.suffix == ".heic":
        pytest.importorskip("pillow_heif").register_heif_opener()
    picture = Image.fromarray(PICTURE)
    (picture.quantize() if mode == "P" else picture.convert(mode)).save(path, quality=98, lossless=True)
    shape = Shape(1 if mode.startswith("L") else 3, 2, 2)
    assert images.is_image(path)
    assert np.abs(shrink(read_image(path), shape).astype(int) - shrink(PICTURE, shape)).max() <= 4


def test_heic_without_its_plugin_says_what_to_install(monkeypatch):
    monkeypatch.setattr(images, "_register_heic", lambda: False)
    with pytest.raises(UserError, match="pip install pillow-heif"):
        read_image(Path("photo.HEIC"))


@pytest.mark.parametrize("side", [13_000, 30_000])
def test_a_huge_image_is_refused_from_its_header(side):
    png = save_image(Path("huge.png")).read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    Path("huge.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with pytest.raises(UserError, match="limit of 150,000,000 pixels"):
        read_image(Path("huge.png"))


@given(st.sampled_from(["png", "jpg", "bmp", "tiff", "gif", "pgm"]), st.integers(0, 400), st.binary(max_size=4))
def test_a_spoilt_file_is_read_or_refused_and_never_crashes(tmp_path_factory, kind, place, junk):
    path = save_image(tmp_path_factory.getbasetemp() / f"spoilt.{kind}", PICTURE)
    content = path.read_bytes()
    rest = content[place + len(junk) :] if junk else b""  # With no junk, the file is cut short.
    path.write_bytes(content[:place] + junk + rest)
    with suppress(UserError):
        assert read_image(path).dtype == np.uint8

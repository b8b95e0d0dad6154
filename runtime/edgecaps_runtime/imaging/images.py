"""The project's only image reader, which turns any common image file into upright 8-bit RGB or grey."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.types import Array, Shape, Size

MAX_PIXELS = 150_000_000
THUMBNAIL_SIZE = 128, 128
_HEIC = {".heic", ".heif"}
_JPEG = {".jpg", ".jpeg", ".jfif"}
# These formats can hold several frames. JPEG is left out, because a second picture in a JPEG file is only a preview.
_SEQUENCES = {"GIF", "PNG", "WEBP", "TIFF", "AVIF"}
IMAGE_SUFFIXES = {".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif", ".pgm", ".ppm", ".pbm", *_JPEG, *_HEIC}


class DamagedImage(UserError):
    """An image file is missing or unreadable. Code that reads many images may skip it."""


def read_image(path: Path) -> Array:
    """Returns an image's uint8 pixels, as [height, width, 3] for RGB or [height, width] for grey."""
    with _opened(path) as image:
        return _eight_bit(ImageOps.exif_transpose(image))


def upright_size(path: Path) -> Size:
    """Returns the size of the image that `read_image` would return, without decoding the pixels."""
    with _opened(path) as image:
        is_turned = image.getexif().get(ExifTags.Base.Orientation) in {5, 6, 7, 8}
        return Size(*(image.size[::-1] if is_turned else image.size))


def read_frames(path: Path) -> Iterator[tuple[Array, float | None]]:
    """Yields each frame as `read_image` would, but with 16-bit grey kept, and the seconds for which it is shown."""
    with _opened(path) as image:
        frames = ImageSequence.Iterator(image) if image.format in _SEQUENCES else [image]
        for frame in frames:
            upright = ImageOps.exif_transpose(frame)
            pixels = np.asarray(upright).astype(np.uint16) if upright.mode.startswith("I") else _eight_bit(upright)
            yield pixels, upright.info.get("duration", 0) / 1000 or None


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    if path.suffix.lower() in _HEIC and not _register_heic():
        raise UserError(f"{path} is a HEIC photo. To read these, run: pip install pillow-heif")
    too_large = f"{path} is past the limit of {MAX_PIXELS:,} pixels. Crop or shrink it."
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow warns about large images and about EXIF tags.
            image = Image.open(path)
            if image.width * image.height > MAX_PIXELS:
                image.close()
                raise UserError(too_large)
            image.getexif()
        with image:
            yield image
    except Image.DecompressionBombError as error:
        raise UserError(too_large) from error
    except FileNotFoundError as error:
        raise DamagedImage(f"{path} does not exist. Check the path.") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise DamagedImage(f"{path} is damaged or not an image ({error}). Replace or remove it.") from error


def shrink(pixels: Array, shape: Shape) -> Array:
    """Resizes a whole image to [height, width, channels] with the antialiased bicubic filter that every stage must use.

    A model of several frames takes [frames, height, width, channels], or one image for all of its frames.
    """
    if shape.frames > 1 and (pixels.ndim == 4 or size_of(pixels) != shape.size):
        frames = list(pixels) if pixels.ndim == 4 else [pixels] * shape.frames
        return np.vstack([shrink(without_grey_axis(frame), shape.one_frame) for frame in frames])
    image = Image.fromarray(pixels).convert("RGB" if shape.channels == 3 else "L")
    return np.asarray(image.resize(shape.size, Image.Resampling.BICUBIC)).reshape(shape.height, shape.width, -1)


def at_most(pixels: Array, side: int) -> Array:
    """Shrinks an image in proportion until its longer side is at most `side`, as if seen from further off."""
    image = Image.fromarray(without_grey_axis(pixels))
    scale = min(side / max(image.size), 1)
    width, height = (max(round(length * scale), 1) for length in image.size)
    return np.asarray(image.resize((width, height), Image.Resampling.BICUBIC))


def without_grey_axis(pixels: Array) -> Array:
    """Drops the last axis of a grey crop [height, width, 1], because Pillow takes grey only as [height, width]."""
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels


def size_of(pixels: Array) -> Size:
    return Size(pixels.shape[1], pixels.shape[0])


def encode_png(pixels: Array) -> bytes:
    """Returns a PNG thumbnail for a web page to show."""
    image = Image.fromarray(without_grey_axis(pixels))
    image.thumbnail(THUMBNAIL_SIZE)
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def is_junk(name: str) -> bool:
    """Operating systems and editors leave these files and folders behind."""
    return name.startswith(".") or name in {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN"}


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and not is_junk(path.name)


def natural_order(name: object) -> tuple[list[str | int], str]:
    """Returns a sort key that orders numbers by value, so that 2 comes before 10."""
    parts = re.split(r"([0-9]{1,18})", str(name).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], str(name)


@cache
def _register_heic() -> bool:
    with suppress(ImportError):
        import pillow_heif

        pillow_heif.register_heif_opener()
        return True
    return False


def _eight_bit(image: Image.Image) -> Array:
    if image.mode.startswith(("I", "F")):  # Pillow's convert() would clip these modes instead of scaling them.
        values = np.nan_to_num(np.asarray(image, np.float32))
        white = 65535
        if image.mode == "F":
            white = 1 if values.max() <= 1 else 255
        return np.asarray((values * (255 / white)).clip(0, 255).round(), np.uint8)
    mode = "L" if image.mode in {"1", "L", "LA"} else "RGB"
    # The colour under transparent pixels is arbitrary, so they are made white, as image viewers show them.
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert(mode))

"""Text rendering in any writing system for which the machine has a font. OpenCV 4 can draw only ASCII."""

import subprocess
from contextlib import suppress
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edgecaps_runtime.types import Array

MAX_LETTERS = 40


@lru_cache(maxsize=1024)
def lettering(text: str, size: int, ground: tuple[int, int, int]) -> Array:
    """Renders dark text on a coloured tag."""
    text = " ".join(text[:MAX_LETTERS].split())
    font = _font(frozenset(letter for letter in text if not letter.isascii()), size)
    if font is None:  # Escape codes keep different names distinct.
        text = text.encode("ascii", "backslashreplace").decode()
        font = ImageFont.load_default(size)
    tag = Image.new("RGB", (int(font.getlength(text)) + 6, size + 5), ground)
    ImageDraw.Draw(tag).text((3, tag.height / 2), text, (16, 16, 16), font, anchor="lm")
    return np.asarray(tag)


@lru_cache(maxsize=256)
def _font(letters: frozenset[str], size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont | None:
    if not letters:
        return ImageFont.load_default(size)
    query = ":scalable=true:charset=30-39 " + " ".join(f"{ord(letter):x}" for letter in letters)
    with suppress(OSError, subprocess.SubprocessError):
        found = subprocess.run(["fc-list", "-f", "%{file}\n", query], capture_output=True, text=True, timeout=5)
        if files := found.stdout.splitlines():
            return ImageFont.truetype(min(files, key=lambda file: ("Sans" not in file, len(file), file)), size)
    return None

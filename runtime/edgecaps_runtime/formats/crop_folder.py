"""A folder of crops, LABEL/TRACK/FRAME.png, which training can read."""

import io
import json
import logging
import math
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from PIL import Image, PngImagePlugin

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.formats.guesses import mark_guesses
from edgecaps_runtime.imaging.crop_files import FRAMING_FILE, FRAMING_FORMAT, UNSORTED, read_framing
from edgecaps_runtime.imaging.cropping import full_size_crop
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.system import files
from edgecaps_runtime.types import Array, Box

log = logging.getLogger(__name__)

BOX_KEY = "edgecaps.place"  # a PNG text chunk with the box, and the frame's width and height
BLOCK_BYTES = 4096  # Even a tiny file takes up this much disk space.


class CropFolder:
    """Crops that all have one framing. At its size limit the folder stops growing, and nothing is deleted."""

    def __init__(self, folder: Path, framing: Framing, max_megabytes: float) -> None:
        files.check_writable(folder / FRAMING_FILE)
        sizes = [_on_disk(file.stat().st_size) for file in folder.rglob("*.png")]
        if sizes and read_framing(folder) not in (None, framing):
            raise UserError(f"The crops in {folder} were framed differently. Choose another folder.")
        self.path = folder
        self.saved = 0
        self.is_full = False
        self._framing = framing
        self._room = max_megabytes * 2**20 - sum(sizes)  # bytes

    def cut(self, frame: Array, box: Box, pixel_aspect: float = 1.0) -> Image.Image:
        image = full_size_crop(frame, box, self._framing, pixel_aspect)
        image.info[BOX_KEY] = json.dumps([*map(round, box), *size_of(frame)])
        return image

    def save(self, image: Image.Image, *names: str) -> Path | None:
        content = io.BytesIO()
        text = PngImagePlugin.PngInfo()
        text.add_text(BOX_KEY, image.info[BOX_KEY])
        image.save(content, "PNG", pnginfo=text)
        if self.is_full or self._room < _on_disk(content.tell()):
            if not self.is_full:
                log.warning("%s has reached its limit, and no more crops are saved. Raise --max-crops-mb.", self.path)
            self.is_full = True
            return None
        if not self.saved:
            files.write_json(self.path / FRAMING_FILE, {"format": FRAMING_FORMAT, **asdict(self._framing)})
        *parents, name = map(files.safe_name, names)
        path = self.path.joinpath(*parents, f"{name}.png")
        files.write_bytes(path, content.getvalue())
        self.saved += 1
        self._room -= _on_disk(content.tell())
        return path

    def mark_guess(self, label: str, track: str) -> None:
        """Records that a model, and not a person, chose the class `label` for a track that is about to be saved."""
        if label != UNSORTED and not self.is_full:
            mark_guesses(self.path, {f"{files.safe_name(label)}/{files.safe_name(track)}": True})

    def withdraw(self, crop: Path) -> None:
        """Deletes a saved crop, unless someone has moved it, and the folders that become empty."""
        with suppress(OSError):
            size = crop.stat().st_size
            crop.unlink()
            self.saved -= 1
            self._room += _on_disk(size)
            crop.parent.rmdir()
            crop.parent.parent.rmdir()


def _on_disk(size: int) -> int:
    return math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES

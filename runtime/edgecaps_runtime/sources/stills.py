"""A source that reads image files as the frames of a video."""

import itertools
import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from edgecaps_runtime.errors import PartialResult, UserError
from edgecaps_runtime.imaging.colour import to_bgr
from edgecaps_runtime.imaging.images import DamagedImage, is_image, natural_order, read_frames
from edgecaps_runtime.sources import Decoded, DecodedFrames, GeneratorSource
from edgecaps_runtime.sources.stretch import SAMPLES, Stretch
from edgecaps_runtime.types import DEFAULT_FPS, Array

log = logging.getLogger(__name__)


class Stills(GeneratorSource):
    """A folder of images, or one image file. Each frame of an animation and each page of a TIFF is a frame."""

    live = False

    def __init__(self, path: Path, fps: float = DEFAULT_FPS) -> None:
        self.name = str(path)
        self.fps = fps
        self._path = path

    def frames(self) -> DecodedFrames:
        files = list(filter(is_image, self._path.iterdir())) if self._path.is_dir() else [self._path]
        if not files:
            raise UserError(f"{self._path} holds no images or videos. Give the folder that they are directly in.")
        files.sort(key=natural_order)
        time = 0.0
        lost = damaged = 0
        stretch = None
        for file in files:
            try:
                for pixels, seconds in read_frames(file):
                    if pixels.itemsize > 1:
                        stretch = stretch or Stretch(itertools.chain([pixels], _deep_samples(files)))
                        yield Decoded(stretch(pixels), time, lost)
                    else:
                        yield Decoded(to_bgr(pixels), time, lost)
                    time += seconds or 1 / self.fps
                    lost = 0
            except DamagedImage as error:
                log.warning("Skipped: %s", error)
                time += 1 / self.fps
                lost += 1
                damaged += 1
        if damaged:
            raise PartialResult(f"{self.name} is damaged: {damaged} of its {len(files)} files were skipped. Mend them.")


def _deep_samples(files: list[Path]) -> Iterator[Array]:
    for file in files[:: max(len(files) // SAMPLES, 1)]:
        with suppress(DamagedImage):
            yield from (pixels for pixels, _ in read_frames(file) if pixels.itemsize > 1)

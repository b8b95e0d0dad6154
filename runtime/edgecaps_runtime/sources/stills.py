"""Image files as the frames of a video."""

import logging
from collections.abc import Iterator
from pathlib import Path

import cv2

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import DamagedImage, is_image, natural_order, read_image
from edgecaps_runtime.types import DEFAULT_FPS, Array

log = logging.getLogger(__name__)


def to_bgr(pixels: Array) -> Array:
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR if pixels.ndim == 2 else cv2.COLOR_RGB2BGR)


class Stills:
    live = False

    def __init__(self, path: Path, fps: float = DEFAULT_FPS) -> None:
        self.name, self.fps, self._path = str(path), fps, path
        self._files: Iterator[Path] = iter(())

    def open(self) -> None:
        files = list(filter(is_image, self._path.iterdir())) if self._path.is_dir() else [self._path]
        if not files:
            raise UserError(f"{self._path} holds no images. Give the folder that the frames are directly in.")
        self._files = iter(sorted(files, key=natural_order))

    def read(self) -> Array | None:
        for file in self._files:
            try:
                return to_bgr(read_image(file))
            except DamagedImage as error:
                log.warning("Skipped: %s", error)
        return None

    def close(self) -> None:
        self._files = iter(())

"""YuNet on windows of a frame, which are enlarged because it finds no face smaller than about 20 pixels."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.downloads import fetch
from edgecaps_runtime.types import Array, Box

OPENCV_VERSION = tuple(int(part) for part in cv2.__version__.split(".")[:2])
URL = "https://huggingface.co/opencv/face_detection_yunet/resolve/main/face_detection_yunet_2023mar.onnx"
CHECKSUM = "sha256:8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"
MIN_SCORE = 0.35
MOSAIC_COLUMNS = 4
# Face data sets show a square crop that includes some of the head around the face. These ratios turn YuNet's box and
# landmarks into such a square. They are fitted to the data set Labeled Faces in the Wild.
HEAD_OVER_BOX, HEAD_OVER_EYES_TO_MOUTH, CENTRE_ABOVE_FEATURES = 1.12, 2.66, 0.093


class Window(NamedTuple):
    x: float
    y: float
    side: float


class Face(NamedTuple):
    box: Box
    score: float
    window: int


class YuNet:
    def __init__(self, model: Path | None) -> None:
        if OPENCV_VERSION < (4, 8):
            raise UserError(f"The face detector needs OpenCV 4.8 or later, and this is {cv2.__version__}. Upgrade it.")
        try:
            model = model or fetch(URL, CHECKSUM)
        except UserError as error:
            raise UserError(f"{error} Or name your copy with --detector-model.") from error
        try:
            self._network = cv2.FaceDetectorYN.create(str(model), "", (96, 96), MIN_SCORE)
            self._network.detect(np.zeros((96, 96, 3), np.uint8))
        except cv2.error as error:
            raise UserError(f"{model} is missing or is not YuNet. --detector-model takes a copy of {URL}") from error

    def look(self, image: Array, windows: Sequence[Window], cell: int) -> list[Face]:
        """Scales the `windows` to `cell` pixels and packs them into a mosaic, so that the network runs once."""
        if not windows:
            return []
        columns = min(len(windows), MOSAIC_COLUMNS)
        rows = math.ceil(len(windows) / columns)
        mosaic = np.zeros((rows * cell, columns * cell, 3), np.uint8)
        for number, window in enumerate(windows):
            row, column = divmod(number, columns)
            mosaic[row * cell : (row + 1) * cell, column * cell : (column + 1) * cell] = _scaled(image, window, cell)
        self._network.setInputSize((mosaic.shape[1], mosaic.shape[0]))
        _, detections = self._network.detect(mosaic)
        if detections is None:
            return []
        faces = []
        for found in detections:
            x, y, side = _head(found)
            column, row = int(x // cell), int(y // cell)
            x, y = x % cell, y % cell
            number = row * columns + column
            is_whole = min(x, y, cell - x, cell - y) > 0.3 * side
            if is_whole and 0 <= column < columns and 0 <= number < len(windows):
                window = windows[number]
                scale = window.side / cell
                x, y = window.x + x * scale, window.y + y * scale
                half = side * scale / 2
                faces.append(Face((x - half, y - half, x + half, y + half), float(found[-1]), number))
        return faces


def _head(found: Array) -> tuple[float, float, float]:
    """Returns a square's centre and side. Unlike YuNet's box, the landmarks do not slide sideways as a head turns."""
    landmarks = found[4:14].reshape(5, 2)
    eyes, mouth = landmarks[:2].mean(axis=0), landmarks[3:].mean(axis=0)
    by_box = HEAD_OVER_BOX * np.sqrt(found[2:4].prod())
    by_features = HEAD_OVER_EYES_TO_MOUTH * math.dist(eyes, mouth)
    side = float(0.6 * by_box + 0.4 * by_features)
    x, y = ((eyes + mouth) / 2).tolist()
    return x, y - CENTRE_ABOVE_FEATURES * side, side


def _scaled(image: Array, window: Window, cell: int) -> Array:
    x, y, side = window
    if side > 2 * cell:  # A large window is first shrunk by area averaging, because warping alone would alias.
        factor = 2 * cell / side
        left, top = max(int(x), 0), max(int(y), 0)
        part = image[top : max(int(y + side), top + 1), left : max(int(x + side), left + 1)]
        if min(part.shape[:2]) * factor >= 1:
            image = cv2.resize(part, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
            x, y = (x - left) * factor, (y - top) * factor
            side = 2 * cell
    scale = side / cell
    transform = np.array([[scale, 0, x + (scale - 1) / 2], [0, scale, y + (scale - 1) / 2]])
    return cv2.warpAffine(image, transform, (cell, cell), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)

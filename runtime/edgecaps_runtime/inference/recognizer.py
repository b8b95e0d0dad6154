"""The recognizer, which turns images into class scores on any backend."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import read_image, shrink, without_grey_axis
from edgecaps_runtime.inference import Session
from edgecaps_runtime.inference.batches import run_in_batches
from edgecaps_runtime.inference.metadata import DETECTOR_KEY, INPUT, METADATA_KEY, SCORES, ModelInfo
from edgecaps_runtime.types import Array

MAX_BATCH = 256
MAX_SCORES = 2**17  # crops x classes in a batch, since capsule routing takes some kilobytes of memory for each score

Self = TypeVar("Self", bound="Recognizer")


class Prediction(NamedTuple):
    label: str
    score: float


def to_input(crops: Array) -> Array:
    """Converts uint8 [N, height, width, channels] to the model's float32 [N, channels, height, width]."""
    return np.asarray(np.divide(crops.transpose(0, 3, 1, 2), 255, dtype=np.float32, order="C"))


class Recognizer:
    def __init__(self, backend: Session, name: object) -> None:
        """Takes ownership of the session, and closes the session at once if its model is not a recognizer."""
        self.backend = backend
        try:
            if DETECTOR_KEY in backend.metadata:
                raise UserError(f"{name} is a detector, which names nothing. Give a recognizer, such as model.onnx.")
            self.info = ModelInfo.from_json(backend.metadata.get(METADATA_KEY), name)
        except UserError:
            backend.close()
            raise
        self.crop_shape = self.info.shape(*backend.inputs[INPUT].shape[1:])
        self.shape = self.crop_shape.sides
        self.sizes = self.info.sizes(self.crop_shape)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.info.classes

    def scores(self, crops: Array) -> Array:
        """Returns scores [N, classes] from 0 to 1, for uint8 crops [N, height, width, channels] at the model's size."""
        if not len(crops):
            return np.zeros((0, len(self.classes)), np.float32)
        return self.output(SCORES, crops)

    def output(self, name: str, crops: Array) -> Array:
        expected = (self.crop_shape.height, self.crop_shape.width, self.crop_shape.channels)
        if crops.dtype != np.uint8 or crops.shape[1:] != expected:
            raise UserError(
                f"Expected uint8 crops of shape {('N', *expected)}, got {crops.dtype} {crops.shape}. "
                "For images of any size, use predict()."
            )
        size = max(min(MAX_BATCH, MAX_SCORES // len(self.classes)), 1)
        batches = (to_input(crops[start : start + size]) for start in range(0, len(crops), size))
        parts = [run_in_batches(self.backend, {INPUT: batch})[name] for batch in batches]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def predict(self, images: Iterable[Array | Path | str] | Path) -> list[Prediction]:
        """Returns the likeliest class of each image. An image is a file, or a uint8 RGB or grey array of any size."""
        # A single path or image must not be iterated as characters or rows.
        if isinstance(images, str | Path) or (isinstance(images, np.ndarray) and _is_one_image(images)):
            images = [images]
        crops = [shrink(_pixels(image), self.crop_shape) for image in images]
        return [Prediction(self.classes[row.argmax()], float(row.max())) for row in self.scores(np.array(crops))]

    def close(self) -> None:
        self.backend.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _is_one_image(array: Array) -> bool:
    return array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))


def _pixels(image: Array | Path | str) -> Array:
    if isinstance(image, str | Path):
        return read_image(Path(image))
    pixels = np.asarray(image)
    if pixels.dtype != np.uint8 or not _is_one_image(pixels) or not pixels.size:
        raise UserError(
            f"Expected a list of uint8 RGB or grey images; one is {pixels.dtype} {pixels.shape}. Convert it first."
        )
    return without_grey_axis(pixels)

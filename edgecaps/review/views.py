"""The data that is computed from each track's crops at the start: simple pixel features, and a model's guess."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgecaps.progress import progress_bar
from edgecaps.review.cards import Card
from edgecaps.review.folder import ReviewFolder
from edgecaps_runtime.imaging.images import DamagedImage, read_image, shrink
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.system.files import safe_name
from edgecaps_runtime.types import Array, Shape

log = logging.getLogger(__name__)

THUMBNAIL, BATCH = Shape(3, 10, 10), 256


class Guess(NamedTuple):
    label: str
    score: float


class Views:
    """The pixel features and the model's guess of each card.

    Both dictionaries are keyed by the card's serial number.
    """

    def __init__(self, folder: ReviewFolder, recognizer: Recognizer | None) -> None:
        self.features: dict[int, Array] = {}
        self.model_guesses: dict[int, Guess] = {}
        self._folder, self._recognizer = folder, recognizer

    def update(self) -> None:
        if new := [card for card in self._folder.cards.values() if card.serial not in self.features]:
            with progress_bar("Reading tracks", len(new)) as advance:
                for start in range(0, len(new), BATCH):
                    self._read(new[start : start + BATCH])
                    advance(BATCH)

    def _read(self, cards: Sequence[Card]) -> None:
        images = {card.serial: sharpest_view(self._folder, card) for card in cards}
        self.features |= {serial: _features(image) for serial, image in images.items()}
        if recognizer := self._recognizer:
            scores = recognizer.scores(np.array([shrink(image, recognizer.crop_shape) for image in images.values()]))
            for serial, own in zip(images, scores, strict=True):
                self.model_guesses[serial] = Guess(safe_name(recognizer.classes[own.argmax()]), float(own.max()))


def sharpest_view(folder: ReviewFolder, card: Card) -> Array:
    """Returns the crop with the largest file, which has the most detail. An unreadable track gives a black image."""
    try:
        return read_image(max((folder.file(card, crop) for crop in card.crops), key=lambda file: file.stat().st_size))
    except (DamagedImage, OSError) as error:
        log.warning("%s", error)
        return np.zeros((4, 4), np.uint8)


def _features(image: Array) -> Array:
    """Returns a vector of the crop's grey thumbnail (normalized for brightness and contrast), colour and size."""
    small = shrink(image, THUMBNAIL).astype(np.float32) / 255
    grey = small.mean(axis=2)
    shape = (grey - grey.mean()) / (grey.std() + 0.03) / 10
    return np.concatenate([shape.ravel(), 1.5 * small[2:-2, 2:-2].mean(axis=(0, 1)), 0.7 * np.log(image.shape[:2])])

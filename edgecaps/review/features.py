"""What is computed from each card's sharpest crop at the start: simple pixel features, and a model's guess."""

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

THUMBNAIL = Shape(3, 10, 10)
BATCH = 256


class Guess(NamedTuple):
    label: str
    score: float


class CardFeatures:
    def __init__(self, folder: ReviewFolder, recognizer: Recognizer | None) -> None:
        self.vectors: dict[int, Array] = {}  # by the card's serial number, as are the guesses
        self.model_guesses: dict[int, Guess] = {}
        self._folder = folder
        self._recognizer = recognizer

    def update(self) -> None:
        if new := [card for card in self._folder.cards.values() if card.serial not in self.vectors]:
            with progress_bar("Reading tracks", len(new)) as advance:
                for start in range(0, len(new), BATCH):
                    self._read(new[start : start + BATCH])
                    advance(BATCH)

    def _read(self, cards: Sequence[Card]) -> None:
        images = {card.serial: sharpest_crop(self._folder, card) for card in cards}
        self.vectors |= {serial: _pixel_features(image) for serial, image in images.items()}
        if recognizer := self._recognizer:
            scores = recognizer.scores(np.array([shrink(image, recognizer.crop_shape) for image in images.values()]))
            for serial, own in zip(images, scores, strict=True):
                self.model_guesses[serial] = Guess(safe_name(recognizer.classes[own.argmax()]), float(own.max()))


def sharpest_crop(folder: ReviewFolder, card: Card) -> Array:
    """Returns the crop with the largest file, which has the most detail. An unreadable track gives a black image."""
    files = [folder.file(card, crop) for crop in card.crops]
    try:
        return read_image(max(files, key=lambda file: file.stat().st_size))
    except (DamagedImage, OSError) as error:
        log.warning("%s", error)
        return np.zeros((4, 4), np.uint8)


def _pixel_features(image: Array) -> Array:
    small = shrink(image, THUMBNAIL).astype(np.float32) / 255
    grey = small.mean(axis=2)
    pattern = (grey - grey.mean()) / (grey.std() + 0.03) / 10  # normalized for brightness and contrast
    colour = small[2:-2, 2:-2].mean(axis=(0, 1))
    log_size = np.log(image.shape[:2])
    return np.concatenate([pattern.ravel(), 1.5 * colour, 0.7 * log_size])

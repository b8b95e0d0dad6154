"""Sets of crops at a model's input size: how they are sampled, checked and saved."""

import logging
import zipfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgecaps_runtime.imaging.images import shrink, without_grey_axis
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.system.files import replacing
from edgecaps_runtime.types import Array, Shape, Size

log = logging.getLogger(__name__)

FORMAT = 1
DEFAULT_COUNT = 512
ENOUGH = 100
BLANK_RANGE = 8  # A crop is blank if its pixels span less than this, of 255, in every channel.


@dataclass(frozen=True)
class CropSet:
    crops: Array  # uint8 [N, height, width, channels]
    labels: Array | None = None  # class names

    def __len__(self) -> int:
        return len(self.crops)

    def __getitem__(self, chosen: Array | slice) -> "CropSet":
        return CropSet(self.crops[chosen], None if self.labels is None else self.labels[chosen])

    def without(self, other: "CropSet") -> "CropSet":
        seen = {crop.tobytes() for crop in other.crops}
        return self[np.array([crop.tobytes() not in seen for crop in self.crops], bool)]

    def at_sizes(self, sizes: Sequence[Size], shape: Shape) -> "CropSet":
        """Simulates smaller objects by shrinking each crop to one of the `sizes` and enlarging it again."""
        turns = np.random.default_rng(0).permutation(len(self)) % len(sizes)
        stacks = self.crops.reshape(len(self), shape.frames, shape.one_frame.height, shape.width, shape.channels)
        crops = []
        for frames, turn in zip(stacks, turns, strict=True):
            small = Shape(shape.channels, sizes[turn].height, sizes[turn].width)
            for frame in frames:
                shrunk = shrink(without_grey_axis(frame), small)
                crops.append(shrink(without_grey_axis(shrunk), shape.one_frame))
        return CropSet(np.array(crops, np.uint8).reshape(self.crops.shape), self.labels)

    def save(self, path: Path) -> None:
        """Writes an .npz file, which the commands also accept as a data set."""
        arrays = {"format": np.array(FORMAT), "images": self.crops}
        if self.labels is not None:
            arrays["classes"], arrays["labels"] = np.unique(self.labels, return_inverse=True)
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.savez_compressed(file, **arrays)  # type: ignore[arg-type]


def is_crop_set(path: Path) -> bool:
    """Returns whether edgecaps saved the file, in which case its crops already cover all of a model's sizes."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "format.npy" in archive.namelist()


def balanced_order(labels: Sequence[str | None] | Array, seed: int = 0) -> Array:
    """Returns shuffled indices in which the classes alternate, so every prefix is as balanced as the data allows."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    seen: Counter[str | None] = Counter()
    turns = []
    for index in shuffled:
        turns.append(seen[labels[index]])
        seen[labels[index]] += 1
    return shuffled[np.argsort(turns, kind="stable")]


def warn_of_weaknesses(calibration: CropSet, recognizer: Recognizer) -> None:
    """Without labels, the balance of classes is judged from the classes that the FP32 `recognizer` predicts."""
    if len(calibration) < ENOUGH:
        log.warning("The calibration set has only %d crops. Give at least %d if you can.", len(calibration), ENOUGH)
    blank = float(np.mean(np.ptp(calibration.crops, axis=(1, 2)).max(axis=1) < BLANK_RANGE))
    if blank > 0.2:
        log.warning("%.0f%% of the calibration crops are blank. Use crops that show the objects.", 100 * blank)
    labels = recognizer.scores(calibration.crops).argmax(axis=1) if calibration.labels is None else calibration.labels
    percent = 100 * np.unique(labels, return_counts=True)[1].max() / len(calibration)
    if percent > max(60, 180 / len(recognizer.classes)):
        log.warning("The calibration set is one-sided: %.0f%% of it is one class. Add crops of the others.", percent)

"""A data set, decoded and split for training."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from edgecaps.data.dataset import Dataset, Sample, classes_of, group_numbers
from edgecaps.data.decode import decode, labels_of
from edgecaps.data.splits import MIN_CLASS_IMAGES, MIN_TO_VALIDATE, validation_mask
from edgecaps.options.training import Settings
from edgecaps_calibration.sets import CropSet
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.types import Array

log = logging.getLogger(__name__)

MAX_CLASSES, MAX_ROUTED_CLASSES = 20_000, 2000


@dataclass(frozen=True)
class TrainingData:
    classes: tuple[str, ...]
    hr: Array  # uint8 [N, height, width, channels]
    # These are the same images at very low resolution, with their labels.
    vlr: CropSet
    # These are the indices of the images that are trained on.
    training: Array
    validation: CropSet | None
    # This holds the group number of each image.
    groups: Array
    validation_groups: Array
    # This holds four counts: the labels that a person checked and the labels that a model guessed, each for training
    # and for validation.
    labels: dict[str, int]

    def targets(self, crops: CropSet) -> Array:
        assert crops.labels is not None
        positions = {name: position for position, name in enumerate(self.classes)}
        return np.array([positions[label] for label in crops.labels.tolist()])

    def fingerprint(self) -> str:
        """Returns a hash that changes when the images, their labels or the split change."""
        digest = hashlib.sha256(np.ascontiguousarray(self.vlr.crops).data)
        for part in self.targets(self.vlr), self.training, *([self.validation.crops] if self.validation else []):
            digest.update(part.tobytes())
        return digest.hexdigest()


def check_classes(dataset: Dataset, classes: tuple[str, ...]) -> None:
    if len(classes) < 2:
        raise UserError(
            f"{dataset.name} has only the class {classes[0]}, and training needs two or more. "
            "Add a class, such as one of background crops (--background NAME, for data with boxes), "
            "or give the folder that holds the class folders."
        )
    if len(classes) > MAX_CLASSES:
        raise UserError(
            f"{dataset.name} has {len(classes):,} classes, past the limit of {MAX_CLASSES:,}. Check its labels."
        )


def check_head(dataset: Dataset, head: str) -> None:
    """Refuses too many classes for the routing head, which takes over a megabyte per class to train."""
    if head == "routing" and (count := len({sample.label for sample in dataset.samples})) > MAX_ROUTED_CLASSES:
        raise UserError(
            f"{dataset.name} has {count:,} classes, past the routing head's limit of {MAX_ROUTED_CLASSES:,}. "
            "Add --head arcface, whose memory and time hardly grow with the classes."
        )


def prepare(dataset: Dataset, given_validation: Dataset, settings: Settings) -> TrainingData:
    samples, (hr, vlr) = decode(dataset, settings.hr_shape, settings.vlr_shape)
    crops, classes = CropSet(vlr, labels_of(samples)), classes_of(sample.label for sample in samples)
    check_classes(dataset, classes)
    groups, every = group_numbers(samples), np.arange(len(samples))
    if given_validation.samples:
        validation, held = _given(given_validation, classes, settings)
        return TrainingData(classes, hr, crops, every, validation, groups, group_numbers(held), _kinds(samples, held))
    is_held = validation_mask(samples)
    if is_held.sum() < MIN_TO_VALIDATE:
        log.warning(
            "There are too few images to validate on (that takes %d, from classes of %d or more in separate groups), "
            "so all are trained on, the last epoch is kept and the threshold is a guess. Add images, or give --val.",
            MIN_TO_VALIDATE,
            MIN_CLASS_IMAGES,
        )
        return TrainingData(classes, hr, crops, every, None, groups, groups[:0], _kinds(samples, []))
    kinds = _kinds(list(compress(samples, ~is_held)), list(compress(samples, is_held)))
    return TrainingData(classes, hr, crops, every[~is_held], crops[is_held], groups, groups[is_held], kinds)


def _kinds(training: Sequence[Sample], validation: Sequence[Sample]) -> dict[str, int]:
    return {
        f"{part}_{kind}": sum(sample.is_guess == (kind == "guessed") for sample in samples)
        for part, samples in (("train", training), ("val", validation))
        for kind in ("checked", "guessed")
    }


def _given(validation: Dataset, classes: tuple[str, ...], settings: Settings) -> tuple[CropSet, list[Sample]]:
    samples, (pixels,) = decode(validation, settings.vlr_shape)
    crops = CropSet(pixels, labels_of(samples))
    assert crops.labels is not None
    is_known = np.isin(crops.labels, classes)
    foreign = some(list(classes_of(crops.labels[~is_known].tolist())))
    if not is_known.any():
        raise UserError(f"The validation classes ({foreign}) are not the training classes. Give them the same names.")
    if foreign:
        log.warning("Validation leaves out the classes that training lacks: %s.", foreign)
    return crops[is_known], list(compress(samples, is_known))

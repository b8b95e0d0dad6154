"""A data set, decoded and split for training."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import torch

from edgecaps.data.dataset import Dataset, Sample, classes_of, group_numbers
from edgecaps.data.decode import decode, labels_of
from edgecaps.data.splits import MIN_CLASS_IMAGES, MIN_TO_VALIDATE, validation_mask
from edgecaps.model.preprocessing import Resize
from edgecaps.options.training import Settings
from edgecaps.training.augment import augment
from edgecaps.training.batches import as_images, as_pixels
from edgecaps_calibration.sets import DEFAULT_COUNT, CropSet, balanced_order
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.types import Array

log = logging.getLogger(__name__)

MAX_CLASSES = 20_000
MAX_ROUTED_CLASSES = 2000  # The routing head takes over a megabyte a class to train.


@dataclass(frozen=True)
class TrainingData:
    classes: tuple[str, ...]
    hr: Array  # uint8 [N, height, width, channels]
    vlr: CropSet  # the same images, with their labels
    training: Array  # the indices of those that are trained on
    validation: CropSet  # may be empty
    groups: Array  # [N]
    validation_groups: Array
    labels: dict[str, int]  # how many a person checked and a model guessed, in training and in validation

    def targets(self, crops: CropSet) -> Array:
        assert crops.labels is not None
        positions = {name: position for position, name in enumerate(self.classes)}
        return np.array([positions[label] for label in crops.labels.tolist()])

    def balanced_indices(self, seed: int) -> Array:
        """The training images, shuffled so that the classes alternate."""
        return np.asarray(self.training[balanced_order(self.targets(self.vlr)[self.training], seed)])

    def scored_crops(self, settings: Settings) -> CropSet:
        """The validation crops at all of the model's sizes, or else augmented training crops."""
        if not self.validation:
            return self.augmented_crops(settings)
        return self.validation.at_sizes(settings.sizes, settings.vlr_shape)

    def augmented_crops(self, settings: Settings) -> CropSet:
        chosen = np.resize(self.balanced_indices(settings.seed), DEFAULT_COUNT)
        images = augment(as_images(torch.tensor(self.hr[chosen])), settings, torch.Generator().manual_seed(0))
        shrink = Resize(settings.hr, settings.vlr.largest, settings.frames, eight_bit=True)
        return CropSet(as_pixels(shrink(images)), self.vlr[chosen].labels).at_sizes(settings.sizes, settings.vlr_shape)

    def fingerprint(self) -> str:
        digest = hashlib.sha256(np.ascontiguousarray(self.vlr.crops).data)
        digest.update(self.targets(self.vlr).tobytes())
        digest.update(self.training.tobytes())
        digest.update(self.validation.crops.tobytes())
        return digest.hexdigest()


def check_classes(dataset: Dataset, classes: tuple[str, ...], head: str | None = None) -> None:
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
    if head == "routing" and len(classes) > MAX_ROUTED_CLASSES:
        raise UserError(
            f"{dataset.name} has {len(classes):,} classes, past the routing head's limit of {MAX_ROUTED_CLASSES:,}. "
            "Add --head arcface, whose memory and time hardly grow with the classes."
        )


def prepare(dataset: Dataset, given_validation: Dataset, settings: Settings) -> TrainingData:
    samples, (hr, vlr) = decode(dataset, settings.hr_shape, settings.vlr_shape)
    crops = CropSet(vlr, labels_of(samples))
    classes = classes_of(sample.label for sample in samples)
    check_classes(dataset, classes)
    groups = group_numbers(samples)
    every = np.arange(len(samples))
    if given_validation.samples:
        validation, held = _decode_validation(given_validation, classes, settings)
        labels = _count_labels(samples, held)
        return TrainingData(classes, hr, crops, every, validation, groups, group_numbers(held), labels)
    is_held = validation_mask(samples)
    if is_held.sum() < MIN_TO_VALIDATE:
        log.warning(
            "There are too few images to validate on (that takes %d, from classes of %d or more in separate groups), "
            "so all are trained on, the last epoch is kept and the threshold is a guess. Add images, or give --val.",
            MIN_TO_VALIDATE,
            MIN_CLASS_IMAGES,
        )
        is_held[:] = False
    labels = _count_labels(list(compress(samples, ~is_held)), list(compress(samples, is_held)))
    return TrainingData(classes, hr, crops, every[~is_held], crops[is_held], groups, groups[is_held], labels)


def _count_labels(training: Sequence[Sample], validation: Sequence[Sample]) -> dict[str, int]:
    counts = {}
    for part, samples in ("train", training), ("val", validation):
        counts[f"{part}_checked"] = sum(not sample.is_guess for sample in samples)
        counts[f"{part}_guessed"] = sum(sample.is_guess for sample in samples)
    return counts


def _decode_validation(dataset: Dataset, classes: tuple[str, ...], settings: Settings) -> tuple[CropSet, list[Sample]]:
    wanted = set(classes)
    known = [sample for sample in dataset.samples if sample.label in wanted]
    foreign = some(list(classes_of({sample.label for sample in dataset.samples} - wanted)))
    if not known:
        raise UserError(f"The validation classes ({foreign}) are not the training classes. Give them the same names.")
    if foreign:
        log.warning("Validation leaves out the classes that training lacks: %s.", foreign)
    samples, (pixels,) = decode(replace(dataset, samples=known), settings.vlr_shape)
    return CropSet(pixels, labels_of(samples)), samples

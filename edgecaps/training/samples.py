"""Seeded samples of the training images, for what is measured and saved after training."""

import numpy as np
import torch

from edgecaps.model.preprocessing import Resize
from edgecaps.options.training import Settings
from edgecaps.training.augment import augment
from edgecaps.training.batches import as_images, as_pixels
from edgecaps.training.data import TrainingData
from edgecaps_calibration.sets import DEFAULT_COUNT, CropSet, balanced_order
from edgecaps_runtime.types import Array


def balanced_indices(data: TrainingData, settings: Settings) -> Array:
    """The training images, shuffled so that the classes alternate."""
    return np.asarray(data.training[balanced_order(data.targets(data.vlr)[data.training], settings.seed)])


def scored_crops(data: TrainingData, settings: Settings) -> CropSet:
    """The validation crops at all of the model's sizes, or else augmented training crops."""
    if not data.validation:
        return augmented_crops(data, settings)
    return data.validation.at_sizes(settings.sizes, settings.vlr_shape)


def augmented_crops(data: TrainingData, settings: Settings) -> CropSet:
    chosen = np.resize(balanced_indices(data, settings), DEFAULT_COUNT)
    images = augment(as_images(torch.tensor(data.hr[chosen])), settings, torch.Generator().manual_seed(0))
    shrink = Resize(settings.hr, settings.vlr.largest, settings.frames, eight_bit=True)
    return CropSet(as_pixels(shrink(images)), data.vlr[chosen].labels).at_sizes(settings.sizes, settings.vlr_shape)

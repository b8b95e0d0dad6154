"""Seeded samples of the training images, for what is measured and saved after training."""

import numpy as np
import torch

from edgecaps.model.objective import Objective
from edgecaps.model.resampling import Resize
from edgecaps.training.augment import augment
from edgecaps.training.batches import as_images
from edgecaps.training.data import TrainingData
from edgecaps_calibration.sets import DEFAULT_COUNT, CropSet, balanced_order
from edgecaps_runtime.types import Array


def on_cpu(objective: Objective) -> Objective:
    objective.to(torch.device("cpu"), memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    return objective.eval()


def drawn(objective: Objective, data: TrainingData) -> Array:
    """Returns the indices of the training images, shuffled so that the classes alternate."""
    return np.asarray(data.training[balanced_order(data.targets(data.vlr)[data.training], objective.settings.seed)])


def judged(objective: Objective, data: TrainingData) -> CropSet:
    """Returns the validation crops at all of the model's sizes, or else augmented training crops."""
    if not data.validation:
        return jittered(objective, data)
    return data.validation.at_sizes(objective.settings.sizes, objective.settings.vlr_shape)


def jittered(objective: Objective, data: TrainingData) -> CropSet:
    settings, chosen = objective.settings, np.resize(drawn(objective, data), DEFAULT_COUNT)
    images = augment(as_images(torch.tensor(data.hr[chosen])), settings, torch.Generator().manual_seed(0))
    shrink = Resize(settings.hr, settings.vlr.largest, settings.frames, eight_bit=True)
    return CropSet(to_pixels(shrink(images)), data.vlr[chosen].labels).at_sizes(settings.sizes, settings.vlr_shape)


def to_pixels(images: torch.Tensor) -> Array:
    return (images.permute(0, 2, 3, 1) * 255).round().byte().numpy()

"""The losses, each a mean over the batch. Equation numbers are DirectCapsNet's unless said otherwise."""

import torch
from torch import Tensor
from torch.nn import functional

PRESENT, ABSENT = 0.9, 0.1  # the margins for the length of the true class's capsule, and of the others


def one_hot(target: Tensor, classes: int) -> Tensor:
    """torch's own `one_hot` may read the labels back to check them, which makes the host wait for the device."""
    return target[:, None] == torch.arange(classes, device=target.device)


def margin_loss(lengths: Tensor, target: Tensor) -> Tensor:
    """Equation 1, on the capsules' lengths [batch, classes]."""
    is_true = one_hot(target, lengths.shape[1])
    return torch.where(is_true, (PRESENT - lengths).relu() ** 2, 0.5 * (lengths - ABSENT).relu() ** 2).sum(dim=1).mean()


def anchor_loss(features: Tensor, anchors: Tensor, is_hr: Tensor) -> Tensor:
    """Equation 3 pulls `features` towards their classes' `anchors`, both [batch, n]. Only HR samples move an anchor."""
    return half_squared_distance(features, torch.where(is_hr[:, None], anchors, anchors.detach()))


def half_squared_distance(actual: Tensor, wanted: Tensor) -> Tensor:
    """For a reconstruction and its HR image, this is the targeted reconstruction loss of Equation 6."""
    return 0.5 * (actual - wanted).square().flatten(1).sum(dim=1).mean()


def pair_loss(vlr_capsules: Tensor, hr_capsules: Tensor) -> Tensor:
    """Pulls an image's VLR capsules towards its HR capsules, which targeted reconstruction does only indirectly."""
    return half_squared_distance(vlr_capsules, hr_capsules.detach())


def arcface_loss(cosines: Tensor, target: Tensor, *, scale: float, margin: float) -> Tensor:
    """Ohta et al.'s Equation 7: a cross-entropy in which the true class's angle is `margin` wider."""
    # The gradient of acos is infinite at -1 and 1.
    angles = cosines.gather(1, target[:, None]).clamp(-1 + 1e-6, 1 - 1e-6).acos()
    widened = (angles + margin).clamp(max=torch.pi).cos()
    return functional.cross_entropy(scale * cosines.scatter(1, target[:, None], widened), target)

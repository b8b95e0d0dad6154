"""The papers' losses, each a mean over the batch. Equation numbers are DirectCapsNet's unless said otherwise."""

import torch
from torch import Tensor
from torch.nn import functional


def one_hot(target: Tensor, classes: int) -> Tensor:
    """As booleans. torch's own may read the labels back to check them, which waits for the device."""
    return target[:, None] == torch.arange(classes, device=target.device)


def margin_loss(lengths: Tensor, target: Tensor, *, present: float = 0.9, absent: float = 0.1) -> Tensor:
    """Equation 1: lengthen the true class's capsule and shorten the rest. `lengths` is [batch, classes]."""
    is_true = one_hot(target, lengths.shape[1])
    return torch.where(is_true, (present - lengths).relu() ** 2, 0.5 * (lengths - absent).relu() ** 2).sum(dim=1).mean()


def anchor_loss(features: Tensor, anchors: Tensor, is_hr: Tensor) -> Tensor:
    """Equation 3: pull features [batch, n] to their class's anchor [batch, n]. Only HR samples move an anchor."""
    return half_squared_distance(features, torch.where(is_hr[:, None], anchors, anchors.detach()))


def half_squared_distance(actual: Tensor, wanted: Tensor) -> Tensor:
    """With a reconstruction and its HR image, this is targeted reconstruction as Equation 6 has it."""
    return 0.5 * (actual - wanted).square().flatten(1).sum(dim=1).mean()


def pair_loss(vlr_capsules: Tensor, hr_capsules: Tensor) -> Tensor:
    """Pull an image's VLR capsules to its own HR capsules: what targeted reconstruction aims at, done directly."""
    return half_squared_distance(vlr_capsules, hr_capsules.detach())


def arcface_loss(cosines: Tensor, target: Tensor, *, scale: float, margin: float) -> Tensor:
    """Ohta et al.'s Equation 7: a cross-entropy in which the true class's angle is `margin` wider."""
    angles = cosines.gather(1, target[:, None]).clamp(-1 + 1e-6, 1 - 1e-6).acos()  # acos has no slope at its ends
    widened = (angles + margin).clamp(max=torch.pi).cos()
    return functional.cross_entropy(scale * cosines.scatter(1, target[:, None], widened), target)

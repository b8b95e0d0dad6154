"""The losses of DirectCapsNet and of Ohta et al., each a mean over the batch.

Equation numbers are DirectCapsNet's unless said otherwise. HR means high resolution, and VLR means very low resolution.
"""

import torch
from torch import Tensor
from torch.nn import functional


def one_hot(target: Tensor, classes: int) -> Tensor:
    """Returns one-hot labels as booleans.

    torch's own `one_hot` may read the labels back to check them, which makes the host wait for the device.
    """
    return target[:, None] == torch.arange(classes, device=target.device)


def margin_loss(lengths: Tensor, target: Tensor, *, present: float = 0.9, absent: float = 0.1) -> Tensor:
    """Returns the margin loss (Equation 1), which lengthens the true class's capsule and shortens the rest.

    `lengths` is [batch, classes].
    """
    is_true = one_hot(target, lengths.shape[1])
    return torch.where(is_true, (present - lengths).relu() ** 2, 0.5 * (lengths - absent).relu() ** 2).sum(dim=1).mean()


def anchor_loss(features: Tensor, anchors: Tensor, is_hr: Tensor) -> Tensor:
    """Returns the HR-anchor loss (Equation 3), which pulls features towards their class's anchor.

    `features` and `anchors` are both [batch, n]. Only HR samples move an anchor.
    """
    return half_squared_distance(features, torch.where(is_hr[:, None], anchors, anchors.detach()))


def half_squared_distance(actual: Tensor, wanted: Tensor) -> Tensor:
    """Returns half the squared distance, averaged over the batch.

    For a reconstruction and its HR image, this is the targeted reconstruction loss of Equation 6.
    """
    return 0.5 * (actual - wanted).square().flatten(1).sum(dim=1).mean()


def pair_loss(vlr_capsules: Tensor, hr_capsules: Tensor) -> Tensor:
    """Returns a loss that pulls an image's VLR capsules towards the same image's HR capsules.

    Targeted reconstruction has the same aim, but pursues it indirectly.
    """
    return half_squared_distance(vlr_capsules, hr_capsules.detach())


def arcface_loss(cosines: Tensor, target: Tensor, *, scale: float, margin: float) -> Tensor:
    """Returns the ArcFace loss (Ohta et al., Equation 7).

    This is a cross-entropy in which the true class's angle is `margin` wider.
    """
    # The clamp is needed because the gradient of acos is infinite at -1 and 1.
    angles = cosines.gather(1, target[:, None]).clamp(-1 + 1e-6, 1 - 1e-6).acos()
    widened = (angles + margin).clamp(max=torch.pi).cos()
    return functional.cross_entropy(scale * cosines.scatter(1, target[:, None], widened), target)

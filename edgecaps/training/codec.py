"""Augmentation that imitates what a camera and its codec do to an object of a few pixels.

Video stores colour at half the resolution and spends few bits on colour. A tiny object's colours are therefore smeared,
faded and tinged by its surroundings. A network that has seen only clean crops relies on those colours, and fails on
real camera video.
"""

import torch
from torch import Tensor
from torch.nn import functional

from edgecaps.model.standardize import LUMA

# These are the maximum strengths of the effects. They roughly match H.264 at CRF 20.
BLUR, FADE, TINGE, NOISE = 0.6, 1.0, 8 / 255, 4 / 255
CLEAN_SHARE = 0.15


def codec_augment(crops: Tensor, strength: float, generator: torch.Generator) -> Tensor:
    """Returns the crops with random blur, noise and colour loss.

    `crops` is [batch, channels, height, width] at very low resolution (VLR), with values from 0 to 1.
    """
    count, channels, height, width = crops.shape

    def uniform() -> Tensor:
        return torch.rand(count, 1, 1, 1, generator=generator, device=crops.device)

    def normal(*shape: int) -> Tensor:
        return torch.randn(count, *shape, generator=generator, device=crops.device)

    amount = strength * (uniform() > CLEAN_SHARE)
    luma = _luma(crops)
    noise = normal(1, height, width)
    noise = NOISE * amount * uniform() * (0.6 * noise + _blurred(noise))
    degraded = torch.lerp(luma, _blurred(luma), BLUR * amount * uniform()) + noise
    if channels == 1:
        return degraded.clamp(0, 1)
    colour = crops - luma
    colour = torch.lerp(colour, _blurred(_blurred(colour)), (3 * amount * uniform()).clamp(max=1))
    tinge = normal(3, 1, 1) + functional.interpolate(normal(3, 3, 3), (height, width), mode="bilinear")
    tinge = TINGE * amount * uniform().sqrt() * (tinge - _luma(tinge))
    return (degraded + colour * (1 - FADE * amount * uniform()).clamp(min=0) + tinge).clamp(0, 1)


def _luma(images: Tensor) -> Tensor:
    if images.shape[1] == 1:
        return images
    # The weights are scalars, because a tensor of weights would be copied from the host at every step.
    return images[:, :1] * LUMA[0] + images[:, 1:2] * LUMA[1] + images[:, 2:] * LUMA[2]


def _blurred(images: Tensor) -> Tensor:
    padded = functional.pad(images, (1, 1, 1, 1), mode="replicate")
    rows = padded[..., :-2, :] + 2 * padded[..., 1:-1, :] + padded[..., 2:, :]
    return (rows[..., :-2] + 2 * rows[..., 1:-1] + rows[..., 2:]) / 16

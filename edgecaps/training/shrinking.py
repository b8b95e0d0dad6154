"""Turns a batch of HR images into the small, compressed crops that a camera would give."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgecaps.model.preprocessing import LUMA, Resize
from edgecaps.options.training import Settings

BLUR, FADE, TINGE, NOISE = 0.6, 1.0, 8 / 255, 4 / 255  # at most. They roughly match H.264 at CRF 20.
CLEAN_SHARE = 0.15


class Shrinker(nn.Module):
    """Shrinks HR images, and enlarges them again to the model's input size.

    Of a range of sizes, each batch uses the smallest, which is the hardest, and a random other. The largest needs no
    such favour, since --inputs both also trains on the HR images, which have at least as much detail.
    """

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        sizes = settings.sizes
        self._down = nn.ModuleList(Resize(settings.hr, size, settings.frames, eight_bit=True) for size in sizes)
        self._up = nn.ModuleList(Resize(size, settings.vlr.largest, settings.frames, eight_bit=True) for size in sizes)

    def forward(self, images: Tensor, rng: np.random.Generator, generator: torch.Generator) -> Tensor:
        if len(self._down) == 1 or len(images) == 1:
            return self._through(0, images, generator)
        order = torch.rand(len(images), generator=generator, device=images.device).argsort()
        smallest_count = max(int(self._settings.smallest_share * len(images)), 1)
        smallest, others = images.index_select(0, order).tensor_split([smallest_count])
        other_size = int(rng.integers(1, len(self._down)))
        crops = torch.cat([self._through(0, smallest, generator), self._through(other_size, others, generator)])
        return crops.index_select(0, order.argsort())

    def _through(self, size_number: int, images: Tensor, generator: torch.Generator) -> Tensor:
        small = self._down[size_number](images)
        if self._settings.wear:
            small = codec_augment(small, self._settings.wear, generator)
        crops: Tensor = self._up[size_number](small)
        return crops


def codec_augment(crops: Tensor, strength: float, generator: torch.Generator) -> Tensor:
    """Adds random blur, noise and colour loss to `crops` [batch, channels, height, width], from 0 to 1.

    Video stores colour at half the resolution and in few bits, so a tiny object's colours are smeared, faded and tinged
    by its surroundings. A network that has seen only clean crops relies on those colours, and fails on real video.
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

"""Conversion of a batch of high-resolution (HR) images to the small crops that a camera would give."""

import numpy as np
import torch
from torch import Tensor, nn

from edgecaps.model.resampling import Resize
from edgecaps.options.training import Settings
from edgecaps.training.codec import codec_augment


class Shrinker(nn.Module):
    """A module that shrinks HR images, and enlarges them again to the model's input size.

    With a range of sizes, each batch uses the smallest size and one other size, chosen at random. The smallest size is
    favoured because it is the hardest. The largest size needs no such favour when `settings.inputs` is "both". The
    network is then also trained on the HR images themselves, which have at least as much detail as the largest size.
    """

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        steps, frames, self._wear = settings.sizes, settings.frames, settings.wear
        self._smallest_share = settings.smallest_share
        self._down = nn.ModuleList(Resize(settings.hr, size, frames, eight_bit=True) for size in steps)
        self._up = nn.ModuleList(Resize(size, settings.vlr.largest, frames, eight_bit=True) for size in steps)

    def forward(self, images: Tensor, rng: np.random.Generator, generator: torch.Generator) -> Tensor:
        if len(self._down) == 1 or len(images) == 1:
            return self._through(0, images, generator)
        order = torch.rand(len(images), generator=generator, device=images.device).argsort()
        smallest, others = images.index_select(0, order).tensor_split([max(int(self._smallest_share * len(images)), 1)])
        step = int(rng.integers(1, len(self._down)))
        crops = torch.cat([self._through(0, smallest, generator), self._through(step, others, generator)])
        return crops.index_select(0, order.argsort())

    def _through(self, step: int, images: Tensor, generator: torch.Generator) -> Tensor:
        small = self._down[step](images)
        crops: Tensor = self._up[step](codec_augment(small, self._wear, generator) if self._wear else small)
        return crops

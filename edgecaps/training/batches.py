"""Transfer of batches to the device, without making a training step wait."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from edgecaps_runtime.types import Array

SHARE_OF_FREE_MEMORY = 0.5  # of the GPU, that the images may take. The rest is for the network.


def as_images(pixels: Tensor) -> Tensor:
    """uint8 [N, height, width, channels] to float [N, channels, height, width]."""
    return pixels.permute(0, 3, 1, 2).contiguous() / 255


def as_pixels(images: Tensor) -> Array:
    return (images.permute(0, 2, 3, 1) * 255).round().byte().numpy()


class Batches:
    """Moves the images to the device once if they fit, and otherwise a batch at a time, from pinned memory."""

    def __init__(self, pixels: Array, targets: Array, device: torch.device) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # torch warns of a read-only array, but nothing writes to it.
            self._pixels = torch.from_numpy(pixels)
        self._targets = torch.tensor(targets, device=device)
        self._device = device
        if device.type != "cpu" and pixels.nbytes < SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0]:
            self._pixels = self._pixels.to(device)

    def load(self, batches: Sequence[Array]) -> Iterator[tuple[Tensor, Tensor]]:
        """Yields the images and the targets for each array of indices."""
        indices = torch.from_numpy(np.concatenate(batches))
        sizes = [len(batch) for batch in batches]
        for on_host, on_device in zip(indices.split(sizes), indices.to(self._device).split(sizes), strict=True):
            if self._pixels.device.type == self._device.type:
                pixels = self._pixels.index_select(0, on_device)
            else:
                pixels = self._pixels.index_select(0, on_host).pin_memory().to(self._device, non_blocking=True)
            yield as_images(pixels), self._targets.index_select(0, on_device)

"""Transfer of batches to the device, without making a training step wait."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from edgecaps_runtime.types import Array

# The images may take this share of the GPU's free memory. The rest is for the network.
SHARE_OF_FREE_MEMORY = 0.5


def as_images(pixels: Tensor) -> Tensor:
    """Converts uint8 [N, height, width, channels] to float [N, channels, height, width]."""
    return pixels.permute(0, 3, 1, 2).contiguous() / 255


class Batches:
    """A loader of training batches.

    If the images fit on the device, they are moved there once.
    Otherwise they are sent a batch at a time, from pinned memory.
    """

    def __init__(self, pixels: Array, targets: Array, device: torch.device) -> None:
        with warnings.catch_warnings():
            # torch warns if the array is read-only, but nothing writes to the array.
            warnings.simplefilter("ignore")
            self._pixels = torch.from_numpy(pixels)
        self._targets, self._device = torch.tensor(targets, device=device), device
        self._is_resident = (
            device.type == "cpu" or pixels.nbytes < SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0]
        )
        if self._is_resident:
            self._pixels = self._pixels.to(device)

    def load(self, batches: Sequence[Array]) -> Iterator[tuple[Tensor, Tensor]]:
        """Yields the images and the targets for each array of indices."""
        positions, sizes = torch.from_numpy(np.concatenate(batches)), [len(batch) for batch in batches]
        for here, there in zip(positions.split(sizes), positions.to(self._device).split(sizes), strict=True):
            if self._is_resident:
                pixels = self._pixels.index_select(0, there)
            else:
                pixels = self._pixels.index_select(0, here).pin_memory().to(self._device, non_blocking=True)
            yield as_images(pixels), self._targets.index_select(0, there)

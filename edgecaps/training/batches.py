"""Getting batches to the device, with no step waiting for it."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from edgecaps_runtime.types import Array

SHARE_OF_FREE_MEMORY = 0.5  # the rest is for the network


def as_images(pixels: Tensor) -> Tensor:
    """uint8 [N, height, width, channels] to float [N, channels, height, width]."""
    return pixels.permute(0, 3, 1, 2).contiguous() / 255


class Batches:
    """Images that fit are moved to the device once. Others are sent a batch at a time, from page-locked memory."""

    def __init__(self, pixels: Array, targets: Array, device: torch.device) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that the array may be read-only; nothing writes to it
            self._pixels = torch.from_numpy(pixels)
        self._targets, self._device = torch.tensor(targets, device=device), device
        self._is_resident = (
            device.type == "cpu" or pixels.nbytes < SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0]
        )
        if self._is_resident:
            self._pixels = self._pixels.to(device)

    def load(self, batches: Sequence[Array]) -> Iterator[tuple[Tensor, Tensor]]:
        """The images and the targets at each list of positions."""
        positions, sizes = torch.from_numpy(np.concatenate(batches)), [len(batch) for batch in batches]
        for here, there in zip(positions.split(sizes), positions.to(self._device).split(sizes), strict=True):
            if self._is_resident:
                pixels = self._pixels.index_select(0, there)
            else:
                pixels = self._pixels.index_select(0, here).pin_memory().to(self._device, non_blocking=True)
            yield as_images(pixels), self._targets.index_select(0, there)

"""Pillow's antialiased bicubic, as two matrix products: batched on any device, and exact in any runtime."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from edgecaps_runtime.types import Size


def _matrix(source: int, target: int) -> Tensor:
    """[target, source]: what Pillow makes of each single pixel."""
    impulses = Image.fromarray(np.eye(source, dtype=np.float32))
    return torch.tensor(np.asarray(impulses.resize((source, target), Image.Resampling.BICUBIC)))


class Resize(nn.Module):
    """With `eight_bit`, values from 0 to 1 are clipped and rounded after each pass, as Pillow does for a picture."""

    across: Tensor
    down: Tensor

    def __init__(self, source: Size, target: Size, frames: int = 1, *, eight_bit: bool = False) -> None:
        super().__init__()
        self.is_needed, self.eight_bit = source != target, eight_bit
        self.register_buffer("across", _matrix(source.width, target.width).T.contiguous(), persistent=False)
        down = torch.block_diag(*[_matrix(source.height, target.height)] * frames)  # frames lie one below another
        self.register_buffer("down", down, persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        return self._stored(self.down @ self._stored(images @ self.across)) if self.is_needed else images

    def _stored(self, images: Tensor) -> Tensor:
        return (images.clamp(0, 1) * 255).round() / 255 if self.eight_bit else images

"""Pillow's antialiased bicubic resize, as two matrix products.

In this form it runs in batches on any device, and is exact in any inference runtime.
"""

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from edgecaps_runtime.types import Size


def _matrix(source: int, target: int) -> Tensor:
    """Returns the [target, source] resize matrix, whose columns are Pillow's responses to single pixels."""
    impulses = Image.fromarray(np.eye(source, dtype=np.float32))
    return torch.tensor(np.asarray(impulses.resize((source, target), Image.Resampling.BICUBIC)))


class Resize(nn.Module):
    """A bicubic resize layer.

    With `eight_bit`, values are clipped to the range 0 to 1 and rounded to 8 bits after the horizontal pass and after
    the vertical pass, as Pillow does for a picture.
    """

    across: Tensor
    down: Tensor

    def __init__(self, source: Size, target: Size, frames: int = 1, *, eight_bit: bool = False) -> None:
        super().__init__()
        self.is_needed, self.eight_bit = source != target, eight_bit
        self.register_buffer("across", _matrix(source.width, target.width).T.contiguous(), persistent=False)
        # The frames of an input are stacked vertically, so each frame gets its own block of the matrix.
        down = torch.block_diag(*[_matrix(source.height, target.height)] * frames)
        self.register_buffer("down", down, persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        return self._stored(self.down @ self._stored(images @ self.across)) if self.is_needed else images

    def _stored(self, images: Tensor) -> Tensor:
        return (images.clamp(0, 1) * 255).round() / 255 if self.eight_bit else images

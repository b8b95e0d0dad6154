"""The layers that prepare an image for the convolutions: resizing and standardizing."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from edgecaps_runtime.types import Size

LUMA = (0.299, 0.587, 0.114)
# Floors on the standard deviation, which keep a faint image from being amplified without limit.
FAINT_CONTRAST, FAINT_COLOUR = 0.01, 0.15


class Resize(nn.Module):
    """Pillow's antialiased bicubic resize as two matrix products, which batch on any device and export exactly.

    With `eight_bit`, values are clipped and rounded to 8 bits after each pass, as Pillow does for a picture.
    """

    across: Tensor
    down: Tensor

    def __init__(self, source: Size, target: Size, frames: int = 1, *, eight_bit: bool = False) -> None:
        super().__init__()
        self.is_needed = source != target
        self.eight_bit = eight_bit
        self.register_buffer("across", _resize_matrix(source.width, target.width).T.contiguous(), persistent=False)
        # The frames of an input are stacked vertically, so each gets its own block of the matrix.
        down = torch.block_diag(*[_resize_matrix(source.height, target.height)] * frames)
        self.register_buffer("down", down, persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        return self._rounded(self.down @ self._rounded(images @ self.across)) if self.is_needed else images

    def _rounded(self, images: Tensor) -> Tensor:
        return (images.clamp(0, 1) * 255).round() / 255 if self.eight_bit else images


def _resize_matrix(source: int, target: int) -> Tensor:
    """[target, source]: the columns are Pillow's responses to single pixels."""
    impulses = Image.fromarray(np.eye(source, dtype=np.float32))
    return torch.tensor(np.asarray(impulses.resize((source, target), Image.Resampling.BICUBIC)))


class Standardize(nn.Module):
    """Gives each image zero mean and unit variance.

    `tames_colour` limits the gain of colour. In video, a dark object's little colour comes mostly from its
    surroundings, and would drown its shape. `keeps_contrast` limits brightness alike, so a faint object stays faint.
    """

    luma_weights: Tensor

    def __init__(self, *, tames_colour: bool, keeps_contrast: bool) -> None:
        super().__init__()
        self.tames_colour = tames_colour
        self._floor = FAINT_COLOUR if keeps_contrast else FAINT_CONTRAST
        self.register_buffer("luma_weights", torch.tensor(LUMA).view(1, 3, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        levels = (images * self.luma_weights).sum(dim=1, keepdim=True) if self.tames_colour else images
        centred = levels - levels.mean(dim=(1, 2, 3), keepdim=True)
        variance = (centred * centred).mean(dim=(1, 2, 3), keepdim=True)
        standard = centred / (variance + self._floor**2).sqrt()
        return standard + (images - levels) / (variance + FAINT_COLOUR**2).sqrt() if self.tames_colour else standard

"""Per-image normalization of exposure and contrast."""

import torch
from torch import Tensor, nn

LUMA = (0.299, 0.587, 0.114)
# These floors on the standard deviation keep a faint image from being amplified without limit.
FAINT_CONTRAST, FAINT_COLOUR = 0.01, 0.15


class Standardize(nn.Module):
    """A layer that gives each image zero mean and unit variance.

    With `tames_colour`, only brightness is amplified in full, and colour has a limited gain. In video, the little
    colour that a dark object has comes mostly from its surroundings. Amplified in full, that colour would drown the
    object's shape.

    With `keeps_contrast`, brightness has the same limited gain as colour, so a faint object stays faint.
    """

    luma_weights: Tensor

    def __init__(self, *, tames_colour: bool, keeps_contrast: bool = False) -> None:
        super().__init__()
        self.tames_colour, self._faint = tames_colour, FAINT_COLOUR if keeps_contrast else FAINT_CONTRAST
        self.register_buffer("luma_weights", torch.tensor(LUMA).view(1, 3, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        levels = (images * self.luma_weights).sum(dim=1, keepdim=True) if self.tames_colour else images
        centred = levels - levels.mean(dim=(1, 2, 3), keepdim=True)
        variance = (centred * centred).mean(dim=(1, 2, 3), keepdim=True)
        standard = centred / (variance + self._faint**2).sqrt()
        return standard + (images - levels) / (variance + FAINT_COLOUR**2).sqrt() if self.tames_colour else standard

"""Random augmentation of a whole batch of HR images, on the device that holds the batch."""

import torch
from torch import Tensor
from torch.nn import functional

from edgecaps.options.training import Settings

TURN, SHEAR = 0.17, 0.12  # at most: in radians, and as a shear factor
ZOOM, STRETCH, BRIGHTNESS, TINT = 0.12, 0.06, 0.3, 0.08  # logarithms of the largest factors
SHIFT = 0.12  # at most, of half the image's side
STILL_SHARE = 0.15  # of the stacks of frames repeat one frame, as a photo or a slow camera does


def augment(images: Tensor, settings: Settings, generator: torch.Generator) -> Tensor:
    """`images` is [batch, channels, height, width], from 0 to 1."""
    count, channels, stacked_height, width = images.shape
    height = stacked_height // settings.frames
    extra = 1.0 if settings.recipe.full_augmentation else 0.0  # The papers only crop, brighten and flip.

    def uniform(*shape: int) -> Tensor:
        return 2 * torch.rand(count, *shape, generator=generator, device=images.device) - 1

    turn = uniform() * TURN * settings.jitter * extra
    shear = uniform() * SHEAR * settings.jitter * extra
    zoom = ((ZOOM * uniform(1) + STRETCH * extra * uniform(2)) * settings.jitter).exp()
    if settings.flip:
        zoom[:, 0] *= torch.where(uniform() < 0, -1, 1)
    # Rotation must correct for the aspect ratio, because the sampling grid runs from -1 to 1 along both sides.
    aspect = width / height
    linear = torch.stack([turn.cos(), (shear - turn.sin()) / aspect, turn.sin() * aspect, turn.cos()], dim=1)
    transform = torch.cat([linear.view(-1, 2, 2) * zoom[:, None], SHIFT * settings.jitter * uniform(2, 1)], dim=2)
    if settings.frames > 1:
        frames = images.view(count, channels, settings.frames, height, width)
        images = torch.where(uniform(1, 1, 1, 1).abs() < STILL_SHARE, frames[:, :, :1], frames).flatten(1, 2)
    grid = functional.affine_grid(transform, list(images.shape), align_corners=False)
    images = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
    images = images.view(count, channels, stacked_height, width)
    if settings.recolor:
        images = images[torch.arange(count, device=images.device)[:, None], uniform(channels).argsort(dim=1)]
        images = torch.where(uniform(1, 1, 1) < 0, 1 - images, images)
    return (images * (BRIGHTNESS * uniform(1, 1, 1) + TINT * extra * uniform(channels, 1, 1)).exp()).clamp(0, 1)

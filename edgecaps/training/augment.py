"""Random augmentation of a whole batch of high-resolution (HR) images, on the device that holds the batch."""

import torch
from torch import Tensor
from torch.nn import functional

from edgecaps.options.training import Settings

# These are the limits of the jitter. TURN is in radians, and SHEAR is a shear factor. ZOOM and STRETCH are logarithms
# of factors. SHIFT is a fraction of half the image's side.
TURN, SHEAR, ZOOM, STRETCH, SHIFT = 0.17, 0.12, 0.12, 0.06, 0.12
BRIGHTNESS, TINT = 0.3, 0.08
# This share of the multi-frame inputs repeats a single frame, as a photo or a slow camera does.
STILL_SHARE = 0.15


def augment(images: Tensor, settings: Settings, generator: torch.Generator) -> Tensor:
    """Returns randomly augmented images.

    The papers' presets only crop, brighten and flip. `images` is [batch, channels, height, width], with values from 0
    to 1.
    """
    count, channels, width = len(images), images.shape[1], images.shape[3]
    height, stacked = images.shape[2] // settings.frames, images.shape
    is_full = settings.recipe.full_augmentation

    def uniform(*shape: int) -> Tensor:
        return 2 * torch.rand(count, *shape, generator=generator, device=images.device) - 1

    turn, shear = (uniform() * reach * settings.jitter * is_full for reach in (TURN, SHEAR))
    zoom = ((ZOOM * uniform(1) + STRETCH * is_full * uniform(2)) * settings.jitter).exp()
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
    images = functional.grid_sample(images, grid, padding_mode="border", align_corners=False).view(stacked)
    if settings.recolor:
        images = images[torch.arange(count, device=images.device)[:, None], uniform(channels).argsort(dim=1)]
        images = torch.where(uniform(1, 1, 1) < 0, 1 - images, images)
    return (images * (BRIGHTNESS * uniform(1, 1, 1) + TINT * is_full * uniform(channels, 1, 1)).exp()).clamp(0, 1)

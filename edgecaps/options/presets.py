"""The network and training settings that each --preset selects."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

PresetName = Literal["edge", "nano", "directcapsnet", "capsnet"]

# DirectCapsNet, section 3.3: images with a longer side than this get three convolutions and smaller batches.
PAPER_LARGE_SIDE = 96
PAPER_MIN_SIDE = 17  # what two 9x9 convolutions need


@dataclass(frozen=True)
class Preset:
    works_at_hr: bool = False  # or else at twice the smallest VLR size, or at the largest if that is larger
    embedding_dim: int = 128  # of the arcface head
    decoder_widths: tuple[int, int] = (64, 128)
    averages_mirror: bool = True  # with --flip, the scores of a crop and of its mirror image
    full_augmentation: bool = True  # or else only the papers' cropping, brightness changes and --flip
    optimizer: Literal["muon", "adam"] = "muon"
    batch_sizes: tuple[int, int] | None = None  # up to PAPER_LARGE_SIDE, and past it. None: by the number of images
    defaults: dict[str, Any] = field(default_factory=dict)  # in place of those of Settings


_PAPER = Preset(
    works_at_hr=True,
    embedding_dim=16,
    decoder_widths=(512, 1024),
    averages_mirror=False,
    full_augmentation=False,
    optimizer="adam",
    batch_sizes=(100, 32),
    defaults={"direction": "paper", "learning_rate": 1e-3, "arcface_scale": 5.0, "arcface_margin": 0.1},
)
# Sabour's reconstruction weight of 0.0005 is doubled, because the loss here has a factor of 1/2.
_SABOUR_DEFAULTS = _PAPER.defaults | {"inputs": "vlr", "reconstruction_weight": 1e-3}

PRESETS = {
    "edge": Preset(),
    "nano": Preset(embedding_dim=96, defaults={"routing_iterations": 2}),
    "directcapsnet": _PAPER,
    "capsnet": replace(_PAPER, batch_sizes=(128, 128), defaults=_SABOUR_DEFAULTS),
}

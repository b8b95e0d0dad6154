"""The network and training settings that each --preset selects."""

from dataclasses import dataclass, field
from typing import Any, Literal

PresetName = Literal["edge", "nano", "directcapsnet", "capsnet"]

# DirectCapsNet, section 3.3: images with a longer side than this get three convolutions and smaller batches.
PAPER_LARGE_SIDE = 96
PAPER_MIN_SIDE = 17  # Two 9x9 convolutions need an input of at least this side.


@dataclass(frozen=True)
class Preset:
    trunk: str
    # If this is true, the convolutions run at the HR size. Otherwise they run at twice the smallest VLR size, or at the
    # largest VLR size if that is larger.
    works_at_hr: bool
    embedding_dim: int  # Only the arcface head uses this.
    decoder_widths: tuple[int, int]
    averages_mirror: bool  # With --flip, the scores of a crop and of its mirror image are averaged.
    # If this is false, training only augments with random cropping, brightness changes and --flip, as the papers do.
    full_augmentation: bool
    optimizer: Literal["muon", "adam"]
    # The first batch size is for images up to PAPER_LARGE_SIDE, and the second for larger ones. With None, the batch
    # size depends on the number of images.
    batch_sizes: tuple[int, int] | None
    defaults: dict[str, Any] = field(default_factory=dict)  # These values override the defaults of Settings.


_PAPER = {"direction": "paper", "learning_rate": 1e-3, "arcface_scale": 5.0, "arcface_margin": 0.1}
# Sabour's reconstruction weight is 0.0005. It is doubled here, because the reconstruction loss of edgecaps has a factor
# of 1/2.
_SABOUR = _PAPER | {"inputs": "vlr", "reconstruction_weight": 1e-3}

PRESETS = {
    "edge": Preset("edge", False, 128, (64, 128), True, True, "muon", None),
    "nano": Preset("nano", False, 96, (64, 128), True, True, "muon", None, {"routing_iterations": 2}),
    "directcapsnet": Preset("directcapsnet", True, 16, (512, 1024), False, False, "adam", (100, 32), _PAPER),
    "capsnet": Preset("capsnet", True, 16, (512, 1024), False, False, "adam", (128, 128), _SABOUR),
}

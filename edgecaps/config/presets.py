"""What each --preset stands for."""

from dataclasses import dataclass, field
from typing import Any, Literal

PresetName = Literal["edge", "nano", "directcapsnet", "capsnet"]

PAPER_LARGE_SIDE = 96  # DirectCapsNet, section 3.3: larger images get three convolutions and smaller batches
PAPER_MIN_SIDE = 17  # what two 9x9 convolutions need


@dataclass(frozen=True)
class Preset:
    trunk: str
    works_at_hr: bool  # else the convolutions see twice the smallest VLR size, or the largest
    embedding_dim: int  # of the arcface head
    decoder_widths: tuple[int, int]
    averages_mirror: bool  # with --flip, scores are a mean over the crop and its mirror image
    full_augmentation: bool  # else only crops, brightness and --flip, as in the papers
    optimizer: Literal["muon", "adam"]
    batch_sizes: tuple[int, int] | None  # up to PAPER_LARGE_SIDE and above it; None chooses by the number of images
    defaults: dict[str, Any] = field(default_factory=dict)  # where they differ from those of Settings


_PAPER = {"direction": "paper", "learning_rate": 1e-3, "arcface_scale": 5.0, "arcface_margin": 0.1}
_SABOUR = _PAPER | {"inputs": "vlr", "reconstruction_weight": 1e-3}  # his 0.0005, for a loss with a factor of 1/2

PRESETS = {
    "edge": Preset("edge", False, 128, (64, 128), True, True, "muon", None),
    "nano": Preset("nano", False, 96, (64, 128), True, True, "muon", None, {"routing_iterations": 2}),
    "directcapsnet": Preset("directcapsnet", True, 16, (512, 1024), False, False, "adam", (100, 32), _PAPER),
    "capsnet": Preset("capsnet", True, 16, (512, 1024), False, False, "adam", (128, 128), _SABOUR),
}

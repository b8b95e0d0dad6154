"""What a user can choose about training, and the choices made for them."""

import math
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal, get_args

from edgecaps.data.survey import Survey
from edgecaps_runtime.arrays import Shape, Size
from edgecaps_runtime.errors import UserError

Head = Literal["routing", "arcface", "linear"]
Preset = Literal["edge", "directcapsnet", "capsnet"]
Inputs = Literal["both", "vlr", "hr"]
Direction = Literal["scaled", "paper"]

PAPER_LARGE_SIDE = 96  # DirectCapsNet, section 3.3: larger images get three convolutions and smaller batches
PAPER_SMALLEST_SIDE = 17  # what two 9x9 convolutions need
_CHOICES = {"head": Head, "preset": Preset, "inputs": Inputs, "direction": Direction}
_WEIGHTS = {
    "scaled": {"anchor_weight": 0.1, "reconstruction_weight": 0.1, "pair_weight": 0.5},
    "paper": {"anchor_weight": 1e-3, "reconstruction_weight": 1e-5, "pair_weight": 0.0},
}


@dataclass(frozen=True)
class Settings:
    """Everything that decides the weights, with nothing left open."""

    vlr: Size
    hr: Size
    channels: int
    head: Head
    preset: Preset
    epochs: int
    batch_size: int
    learning_rate: float
    seed: int
    flip: bool
    recolor: bool
    jitter: float
    wear: float
    inputs: Inputs
    direction: Direction
    anchor_weight: float
    reconstruction_weight: float
    pair_weight: float
    routing_iterations: int
    arcface_scale: float
    arcface_margin: float

    @property
    def vlr_shape(self) -> Shape:
        return Shape(self.channels, self.vlr.height, self.vlr.width)

    @property
    def hr_shape(self) -> Shape:
        return Shape(self.channels, self.hr.height, self.hr.width)

    @property
    def working_size(self) -> Size:
        """What both resolutions are brought to for the convolutions: the papers' HR, or twice VLR if that is less."""
        if self.preset != "edge":
            return self.hr
        return Size(*(min(high, 2 * low) for high, low in zip(self.hr, self.vlr, strict=True)))

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"vlr": str(self.vlr), "hr": str(self.hr)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Settings":
        return cls(**parsed(stored))


def parsed(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, checked, with sizes as sizes."""
    given = {name: value for name, value in options.items() if value is not None}
    known = [field.name for field in fields(Settings)]
    for name, value in given.items():
        if name not in known:
            raise UserError(f"{name} is not a training option. They are: {', '.join(known)}.")
        if name in _CHOICES and value not in get_args(_CHOICES[name]):
            raise UserError(f"{name} cannot be {value!r}. Choose from: {', '.join(get_args(_CHOICES[name]))}.")
        least = {"epochs": 1, "batch_size": 2, "routing_iterations": 1}.get(name, 0)
        if isinstance(value, int | float) and not least <= value < 2**31:
            raise UserError(f"--{name.replace('_', '-')} cannot be {value}. Give a number from {least} up.")
    return given | {name: Size.parse(given[name]) for name in ("vlr", "hr") if name in given}


def resolve(options: dict[str, Any], survey: Survey, images: int) -> Settings:
    """Fill in what `options` leaves open, from the preset and from the data."""
    given = parsed(options)
    preset, head = given.get("preset", "edge"), given.get("head", "routing")
    vlr, hr = _sizes(given, survey.size, preset)
    inputs = given.get("inputs", "vlr" if preset == "capsnet" or head == "linear" else "both")
    direction = given.get("direction", "scaled" if preset == "edge" else "paper")
    batch_size = given.get("batch_size") or _batch_size(preset, hr, images)
    chosen: dict[str, Any] = {
        "vlr": vlr,
        "hr": hr,
        "channels": survey.channels,
        "head": head,
        "preset": preset,
        "epochs": _epochs(images),
        "batch_size": batch_size,
        "learning_rate": 3e-3 if preset == "edge" else 1e-3,
        "seed": 0,
        "flip": False,
        "recolor": survey.either_polarity and preset == "edge",
        "jitter": 0.6 if given.get("flip") and preset == "edge" else 1.0,  # faces come well aligned
        "wear": 1.0 if preset == "edge" and survey.channels == 3 else 0.0,  # colour suffers most in video
        "inputs": inputs,
        "direction": direction,
        **_WEIGHTS[direction],
        "routing_iterations": 3,
        "arcface_scale": 16.0 if preset == "edge" else 5.0,
        "arcface_margin": 0.2 if preset == "edge" else 0.1,
    }
    if preset == "capsnet":
        chosen["reconstruction_weight"] = 1e-3  # Sabour's 0.0005, for a loss that has a factor of 1/2
    return without_idle_losses(Settings(**chosen | given))


def _sizes(given: dict[str, Any], native: Size, preset: str) -> tuple[Size, Size]:
    side = 8 if max(native) < 48 else 16
    vlr = given.get("vlr") or Size(side, side)
    if preset == "edge":  # jitter needs some more pixels than the network sees, and no more
        scale = max(min(3.0 if max(vlr) > 8 else 4.0, max(native) / max(vlr)), 1.0)
        hr = given.get("hr") or Size(*(min(round(side * scale), 512) for side in vlr))
    else:
        hr = given.get("hr") or Size(*(max(min(n, 128), v, 20) for n, v in zip(native, vlr, strict=True)))
    if hr.width < vlr.width or hr.height < vlr.height:
        raise UserError(f"--hr {hr} is smaller than --vlr {vlr}. Raise the first or lower the second.")
    if preset != "edge" and min(hr) < PAPER_SMALLEST_SIDE:
        raise UserError(f"--preset {preset} needs an --hr of at least {PAPER_SMALLEST_SIDE}, not {hr}.")
    return vlr, hr


def _batch_size(preset: str, hr: Size, images: int) -> int:
    if preset == "directcapsnet":
        return 32 if max(hr) > PAPER_LARGE_SIDE else 100
    return 128 if preset == "capsnet" or images >= 2000 else 64 if images >= 800 else 32


def _epochs(images: int) -> int:
    """More images are seen more times in all, but each of them fewer."""
    return max(min(round(7000 / math.sqrt(images)), 200), 10)


def without_idle_losses(settings: Settings) -> Settings:
    if settings.vlr == settings.hr:
        settings = replace(settings, inputs="hr")  # a pair would be the same image twice
    if settings.inputs == "hr":
        settings = replace(settings, wear=0.0)
    if settings.inputs == "vlr":
        settings = replace(settings, anchor_weight=0.0)  # anchors come from HR images alone
    if settings.inputs != "both":
        settings = replace(settings, pair_weight=0.0)
    if settings.head == "linear":
        settings = replace(settings, reconstruction_weight=0.0, pair_weight=0.0)  # both act on capsules
    return settings

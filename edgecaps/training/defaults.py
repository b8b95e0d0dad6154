"""Choosing the settings that the user left open, from the preset and from the data."""

import math
from typing import Any

from edgecaps.data.stats import DatasetStats
from edgecaps.options.presets import PAPER_LARGE_SIDE, PAPER_MIN_SIDE, Preset
from edgecaps.options.sizes import SizeRange
from edgecaps.options.training import Settings
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.types import Size

FOOTAGE_FRAMES = 4
MAX_FOOTAGE_SIDE, TAUGHT_MIN_SIDE = 32, 12
_PAPER_WEIGHTS = {"anchor_weight": 1e-3, "reconstruction_weight": 1e-5, "pair_weight": 0.0}


def choose_settings(given: dict[str, Any], stats: DatasetStats, images: int) -> Settings:
    if stats.box_sides:
        given = _footage_defaults(stats.box_sides, is_taught=stats.is_taught) | given
    asked = Settings(**given)
    preset = asked.recipe
    vlr, hr = _sizes(asked, stats.size)
    # Aligned images get less jitter. Crops of boxes are aligned, and so are faces, of which --flip is a sign.
    is_aligned = asked.flip or stats.box_sides
    chosen: dict[str, Any] = {
        "vlr": vlr,
        "hr": hr,
        "channels": stats.channels,
        "aspect": stats.framing.aspect,
        "smallest_share": 0.6,
        "frames": 1,
        "keep_contrast": False,
        # Crops from video need fewer epochs, because neighbouring frames are nearly identical.
        "epochs": max(_epochs(images) // 3, 10) if stats.box_sides else _epochs(images),
        "refit": stats.has_large_groups,
        "batch_size": _batch_size(preset, hr, images),
        "recolor": preset.full_augmentation and stats.either_polarity,
        "jitter": 0.6 if preset.full_augmentation and is_aligned else 1.0,
        "wear": float(preset.full_augmentation and stats.channels == 3),  # Compression damages colour most.
        "inputs": "vlr" if asked.head == "linear" else "both",
    }
    if (preset.defaults | given).get("direction") == "paper":
        chosen |= _PAPER_WEIGHTS
    return without_idle_losses(Settings(**chosen | preset.defaults | given))


def _footage_defaults(box_sides: tuple[float, float], *, is_taught: bool) -> dict[str, Any]:
    low, high = box_sides
    largest = min(max(4 * math.ceil(high / 4), 8), MAX_FOOTAGE_SIDE)
    smallest = min(max(int(low), 4), largest)
    if is_taught:
        # A teacher labels only near objects, so far ones are simulated by shrinking those.
        smallest = min(smallest, TAUGHT_MIN_SIDE)
        defaults = {"smallest_share": 0.2, "jitter": 1.0, "recolor": False, "refit": True}
    else:
        # The crops already cover all the sizes at which the camera sees the objects.
        defaults = {"smallest_share": 0.1, "frames": FOOTAGE_FRAMES}
    # At a single camera, an object's contrast helps to identify it.
    return {"vlr": f"{smallest}-{largest}", "keep_contrast": True, **defaults}


def without_idle_losses(settings: Settings) -> Settings:
    # If the smallest VLR size is the HR size, an image's VLR copy would be the same as its HR copy.
    inputs = "hr" if settings.vlr.smallest == settings.hr else settings.inputs
    idle = []
    if inputs == "hr":
        idle += ["wear", "pair_weight"]
    if inputs == "vlr":
        # Anchors are learnt from HR images alone.
        idle += ["anchor_weight", "pair_weight"]
    if settings.head == "linear":
        # Both act on capsules, and this head has none.
        idle += ["reconstruction_weight", "pair_weight"]
    return settings.model_copy(update={"inputs": inputs, **dict.fromkeys(idle, 0.0)})


def _sizes(asked: Settings, native: Size) -> tuple[SizeRange, Size]:
    given = asked.given()
    vlr = given.get("vlr") or _default_vlr(native, given.get("hr"))
    largest = vlr.largest
    if asked.recipe.works_at_hr:
        sides = [max(min(own, 128), least, 20) for own, least in zip(native, largest, strict=True)]
    else:
        # The HR images need only be somewhat larger than the network's input, to leave room for jitter.
        scale = max(min(3.0 if max(largest) > 8 else 4.0, max(native) / max(largest)), 1.0)
        sides = [min(round(side * scale), 512) for side in largest]
    hr = given.get("hr", Size(*sides))
    if hr.width < largest.width or hr.height < largest.height:
        raise UserError(f"--hr {hr} is smaller than --vlr {vlr}. Raise the first or lower the second.")
    if asked.recipe.works_at_hr and min(hr) < PAPER_MIN_SIDE:
        raise UserError(f"--preset {asked.preset} needs an --hr of at least {PAPER_MIN_SIDE}, not {hr}.")
    return vlr, hr


def _default_vlr(native: Size, hr: Size | None) -> SizeRange:
    """It is a range, because a model for 8 pixels alone would discard the detail of larger objects."""
    largest = max(min(16, max(native), min(hr) if hr else 16), 8)
    smallest = 8 if max(native) < 48 else largest
    return SizeRange.parse(f"{smallest}-{largest}")


def _batch_size(preset: Preset, hr: Size, images: int) -> int:
    if preset.batch_sizes:
        for_small, for_large = preset.batch_sizes
        return for_large if max(hr) > PAPER_LARGE_SIDE else for_small
    if images >= 2000:
        return 128
    return 64 if images >= 800 else 32


def _epochs(images: int) -> int:
    """A larger data set gets more steps in all, but fewer epochs."""
    return max(min(round(7000 / math.sqrt(images)), 200), 10)

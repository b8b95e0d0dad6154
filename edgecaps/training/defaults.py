"""Choosing the settings that the user left open, from the preset and from the data."""

import math
from typing import Any

from edgecaps.data.stats import DatasetStats
from edgecaps.options.presets import PAPER_LARGE_SIDE, PAPER_MIN_SIDE, Preset
from edgecaps.options.sizes import SizeRange
from edgecaps.options.training import Settings
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.types import Size

FOOTAGE_FRAMES, MAX_DEFAULT, TAUGHT_MIN_SIDE = 4, 32, 12
_PAPER_WEIGHTS = {"anchor_weight": 1e-3, "reconstruction_weight": 1e-5, "pair_weight": 0.0}


def choose_settings(given: dict[str, Any], stats: DatasetStats, images: int) -> Settings:
    given = _footage_defaults(stats) | given if stats.box_sides else given
    asked = Settings(**given)
    preset, (vlr, hr) = asked.recipe, _sizes(asked, stats)
    # Well-aligned images get less jitter. --flip is taken as a sign that the images are faces, which are well aligned.
    # Crops that were cut from boxes in video are well aligned too.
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
        # Codec augmentation is on for colour images, because video compression damages colour most.
        "wear": float(preset.full_augmentation and stats.channels == 3),
        "inputs": "vlr" if asked.head == "linear" else "both",
    }
    if (preset.defaults | given).get("direction") == "paper":
        chosen |= _PAPER_WEIGHTS
    return without_idle_losses(Settings(**chosen | preset.defaults | given))


def _footage_defaults(stats: DatasetStats) -> dict[str, Any]:
    """Returns the default settings for crops from video.

    Such crops already cover all the sizes at which the camera sees the objects. `keep_contrast` is turned on, which
    limits how much the network's normalization amplifies a faint crop. A faint object then stays faint. That is useful
    because at a single camera an object's contrast helps to identify it.
    """
    assert stats.box_sides
    low, high = stats.box_sides
    largest = min(max(4 * math.ceil(high / 4), 8), MAX_DEFAULT)
    smallest = min(max(int(low), 4), largest)
    # A teacher labels only objects near the camera, so distant objects are simulated by shrinking the near objects.
    if stats.is_taught:
        vlr = f"{min(smallest, TAUGHT_MIN_SIDE)}-{largest}"
        return {
            "vlr": vlr,
            "smallest_share": 0.2,
            "keep_contrast": True,
            "jitter": 1.0,
            "recolor": False,
            "refit": True,
        }
    return {"vlr": f"{smallest}-{largest}", "smallest_share": 0.1, "frames": FOOTAGE_FRAMES, "keep_contrast": True}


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
        # The reconstruction loss decodes the HR image from capsules. The pair loss pulls the capsules of an image's VLR
        # copy towards those of its HR copy. The linear head has no capsules, so neither loss applies.
        idle += ["reconstruction_weight", "pair_weight"]
    return settings.model_copy(update={"inputs": inputs, **dict.fromkeys(idle, 0.0)})


def _sizes(asked: Settings, stats: DatasetStats) -> tuple[SizeRange, Size]:
    given, native = asked.given(), stats.size
    vlr = given.get("vlr") or _default_vlr(native, given.get("hr"))
    largest = vlr.largest
    if asked.recipe.works_at_hr:
        hr = given.get("hr", Size(*(max(min(n, 128), v, 20) for n, v in zip(native, largest, strict=True))))
    else:
        # The HR images need only be somewhat larger than the network's input, to leave room for jitter.
        scale = max(min(3.0 if max(largest) > 8 else 4.0, max(native) / max(largest)), 1.0)
        hr = given.get("hr", Size(*(min(round(side * scale), 512) for side in largest)))
    if hr.width < largest.width or hr.height < largest.height:
        raise UserError(f"--hr {hr} is smaller than --vlr {vlr}. Raise the first or lower the second.")
    if asked.recipe.works_at_hr and min(hr) < PAPER_MIN_SIDE:
        raise UserError(f"--preset {asked.preset} needs an --hr of at least {PAPER_MIN_SIDE}, not {hr}.")
    return vlr, hr


def _default_vlr(native: Size, hr: Size | None) -> SizeRange:
    """Returns the default range of VLR sizes.

    The default allows for larger sizes, because a model for 8 pixels alone would discard the detail of larger objects.
    """
    largest = max(min(16, max(native), *(hr or ())), 8)
    return SizeRange.parse(f"{8 if max(native) < 48 else largest}-{largest}")


def _batch_size(preset: Preset, hr: Size, images: int) -> int:
    if preset.batch_sizes:
        return preset.batch_sizes[max(hr) > PAPER_LARGE_SIDE]
    return 128 if images >= 2000 else 64 if images >= 800 else 32


def _epochs(images: int) -> int:
    """Returns the default number of epochs. A larger data set gets more steps in all, but fewer epochs."""
    return max(min(round(7000 / math.sqrt(images)), 200), 10)

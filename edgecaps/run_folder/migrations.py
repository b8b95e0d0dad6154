"""Migrations that bring an older run.json up to the current format.

Each migration spells out the values that the older format implied. A migration does not use the current defaults, which
may differ from those values.
"""

from collections.abc import Callable
from typing import Any

from edgecaps_runtime.types import Size

Record = dict[str, Any]


def _add_architecture(record: Record) -> Record:
    """Migrates format 1 to 2. Format 1 stored only the settings, and the architecture was derived from them."""
    settings = record["settings"]
    vlr, hr, is_edge = Size.parse(settings["vlr"]), Size.parse(settings["hr"]), settings["preset"] == "edge"
    enlarged = Size(min(hr.width, 2 * vlr.width), min(hr.height, 2 * vlr.height))
    architecture = {
        "version": 1,
        "trunk": settings["preset"],
        "head": settings["head"],
        "channels": settings["channels"],
        "input_size": str(vlr),
        "working_size": str(enlarged if is_edge else hr),
        "tames_colour": settings["channels"] == 3 and settings["wear"] > 0,
        "averages_mirror": settings["flip"] and is_edge,
        "routing_iterations": settings["routing_iterations"],
        "embedding_dim": 128 if is_edge else 16,
        "smallest_side": None,
        "frames": 1,
        "keeps_contrast": False,
    }
    return record | {"architecture": architecture}


def _state_what_was_implied(record: Record) -> Record:
    """Migrates format 2 to 3.

    Up to format 2, a missing key implied the value that is filled in here. Those formats also kept heldout.npz, the
    validation crops, after a refit had trained on them. `learnt_held_out` is true for such a run.
    """
    implied = {"aspect": None, "smallest_share": 0.6, "frames": 1, "keep_contrast": False, "refit": False}
    settings = implied | record.get("settings", {})
    learnt_held_out = settings["refit"] and not record.get("val")
    return (
        {"splits_by_npz_groups": False, "links_boxes": False}
        | record
        | {"settings": settings, "learnt_held_out": learnt_held_out}
    )


# Each function migrates a record from the format in its key to the next format.
MIGRATIONS: dict[int, Callable[[Record], Record]] = {1: _add_architecture, 2: _state_what_was_implied}

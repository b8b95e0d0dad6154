"""Migrations of an older run.json. Each spells out what its format implied, which the current defaults may not."""

from typing import Any

from edgecaps_runtime.types import Size

Record = dict[str, Any]


def _add_architecture(record: Record) -> Record:
    """Format 1 stores only the settings, from which the architecture is derived."""
    settings = record["settings"]
    vlr, hr = Size.parse(settings["vlr"]), Size.parse(settings["hr"])
    is_edge = settings["preset"] == "edge"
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
    """Format 2 leaves keys out, and keeps heldout.npz even after a refit has trained on it."""
    implied = {"aspect": None, "smallest_share": 0.6, "frames": 1, "keep_contrast": False, "refit": False}
    settings = implied | record.get("settings", {})
    learnt_held_out = settings["refit"] and not record.get("val")
    split_rules = {"splits_by_npz_groups": False, "links_boxes": False}
    return split_rules | record | {"settings": settings, "learnt_held_out": learnt_held_out}


# Each leads from the format in its key to the next.
MIGRATIONS = {1: _add_architecture, 2: _state_what_was_implied}

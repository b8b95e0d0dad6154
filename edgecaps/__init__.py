"""Recognize objects of 8 to 16 pixels. What is named here is the public API; all else is internal."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edgecaps.enrolling import enroll
    from edgecaps.evaluation.evaluate import evaluate
    from edgecaps.exporting import export
    from edgecaps.models import Recognizer
    from edgecaps.training.train import train
    from edgecaps_runtime.errors import UserError

__all__ = ["Recognizer", "UserError", "enroll", "evaluate", "export", "train"]

_HOMES = {
    "Recognizer": "edgecaps.models",
    "UserError": "edgecaps_runtime.errors",
    "enroll": "edgecaps.enrolling",
    "evaluate": "edgecaps.evaluation.evaluate",
    "export": "edgecaps.exporting",
    "train": "edgecaps.training.train",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `import edgecaps` needs neither torch nor OpenCV."""
    if name not in _HOMES:
        raise AttributeError(f"module 'edgecaps' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)

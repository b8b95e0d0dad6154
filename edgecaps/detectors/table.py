"""The detectors that --detector offers."""

from importlib import import_module
from typing import Any

from edgecaps.detectors.kind import DetectorKind

# Each name is a module in this folder that defines DETECTOR.
_NAMES = (
    "motion",
    "learned",
    "yolo",
    "face",
    "glyphs",
    "fixed",
)
DETECTORS: dict[str, DetectorKind[Any]] = {name: import_module(f"{__package__}.{name}").DETECTOR for name in _NAMES}

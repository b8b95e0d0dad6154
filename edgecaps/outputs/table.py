"""The outputs that `run` offers."""

from importlib import import_module
from typing import Any

from edgecaps.outputs.kind import OutputKind

# Each name is a module in this folder that defines OUTPUT. The outputs are opened in this order.
_NAMES = (
    "history",
    "crops",
    "window",
    "page",
    "mqtt",
    "events",
    "tracks",
    "recording",
    "mot",
)
OUTPUTS: list[OutputKind[Any]] = [import_module(f"{__package__}.{name}").OUTPUT for name in _NAMES]

"""Recognition of objects that are 8 to 16 pixels across. Only the names in `__all__` are public."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edgecaps.commands.enroll import enroll as enroll
    from edgecaps.commands.evaluate import evaluate as evaluate
    from edgecaps.commands.export import export as export
    from edgecaps.commands.report import report as report
    from edgecaps.commands.teach import teach as teach
    from edgecaps.commands.train import train as train
    from edgecaps.commands.train_detector import train_detector as train_detector
    from edgecaps.inference.recognizer import Recognizer as Recognizer
    from edgecaps.live.pipeline import Pipeline as Pipeline
    from edgecaps.live.pipeline import stream as stream
    from edgecaps_runtime.errors import UserError as UserError

_MODULE_OF = {
    "Pipeline": "edgecaps.live.pipeline",
    "Recognizer": "edgecaps.inference.recognizer",
    "UserError": "edgecaps_runtime.errors",
    "enroll": "edgecaps.commands.enroll",
    "evaluate": "edgecaps.commands.evaluate",
    "export": "edgecaps.commands.export",
    "report": "edgecaps.commands.report",
    "stream": "edgecaps.live.pipeline",
    "teach": "edgecaps.commands.teach",
    "train": "edgecaps.commands.train",
    "train_detector": "edgecaps.commands.train_detector",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    """Imports a public name on first use, so that `import edgecaps` needs neither torch nor OpenCV."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'edgecaps' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULE_OF[name]), name)

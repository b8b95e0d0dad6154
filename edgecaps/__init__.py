"""Recognition of objects that are 8 to 16 pixels across.

The names in `__all__` are the public API. Everything else is internal.

Terms:

- The *recognizer* is the network that classifies crops. A *crop* is a small image of one object.
- A *detector* finds the boxes of objects in a frame. The *learnt detector* is the network that edgecaps trains for
  this.
- A *run folder* holds the trained models, their settings and samples of their data. A *run* is such a folder, or the
  training that writes it.
- A run's *record* is its run.json. The *settings* in the record are the options that it was trained with.
- A *refit* is further training after validation, with the validation images included.
- A *teacher* is a large pretrained detector, with which `edgecaps teach` labels video.
- *Scenes* are the pictures with boxes on which the learnt detector is trained and validated.
- The *accuracy gate* is the check that rejects an FP16 or INT8 model if it is much less accurate than the FP32 model.
- An *engine* is a model that TensorRT has compiled.
- MODEL is the argument by which a command is given a run folder, an .onnx file or an .engine file.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edgecaps.api.enroll import enroll
    from edgecaps.api.evaluate import evaluate
    from edgecaps.api.export import export
    from edgecaps.api.pipeline import Pipeline, stream
    from edgecaps.api.recognizer import Recognizer
    from edgecaps.api.report import report
    from edgecaps.api.teach import teach
    from edgecaps.api.train import train
    from edgecaps.api.train_detector import train_detector
    from edgecaps_runtime.errors import UserError

__all__ = [
    "Pipeline",
    "Recognizer",
    "UserError",
    "enroll",
    "evaluate",
    "export",
    "report",
    "stream",
    "teach",
    "train",
    "train_detector",
]

_MODULE_OF = {
    "Pipeline": "edgecaps.api.pipeline",
    "Recognizer": "edgecaps.api.recognizer",
    "UserError": "edgecaps_runtime.errors",
    "enroll": "edgecaps.api.enroll",
    "evaluate": "edgecaps.api.evaluate",
    "export": "edgecaps.api.export",
    "report": "edgecaps.api.report",
    "stream": "edgecaps.api.pipeline",
    "teach": "edgecaps.api.teach",
    "train": "edgecaps.api.train",
    "train_detector": "edgecaps.api.train_detector",
}


def __getattr__(name: str) -> Any:
    """Imports a public name on first use, so that `import edgecaps` needs neither torch nor OpenCV."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'edgecaps' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULE_OF[name]), name)

"""From MODEL to a recognizer."""

import logging
from pathlib import Path
from typing import Any

from edgecaps.api.session import open_session
from edgecaps.config.options import BackendChoice
from edgecaps.run_folder import model_path
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference import recognizer
from edgecaps_runtime.inference.tensorrt.engine_file import rebuild_hint, record_path
from edgecaps_runtime.system.machine import usable_cores

log = logging.getLogger(__name__)

LOOP_THREADS = 1 if usable_cores() <= 2 else 2  # in the camera loop, the other cores decode


class Recognizer(recognizer.Recognizer):
    """A model, ready to classify.

    `model` is a run folder, an .onnx or an .engine; left out, the newest run under runs/. With `backend="auto"`,
    an .onnx runs on TensorRT where there is a GPU for it, and on onnxruntime elsewhere.
    """

    def __init__(
        self, model: str | Path | None = None, backend: BackendChoice = "auto", threads: int | None = None
    ) -> None:
        self.path = path = model_path(model)
        if path.suffix == ".engine" and path.exists() and not record_path(path).exists():
            raise UserError(f"{record_path(path)}, which holds the class names, is missing. {rebuild_hint(path)}")
        super().__init__(open_session(path, backend, threads, self._refuse_foreign), path)
        log.info("%s runs on %s", path, self.backend.name)

    def _refuse_foreign(self, model: Any) -> dict[str, Any]:
        from edgecaps_export.graphs import info_of

        info_of(model, self.path)
        return {}

"""The public Recognizer, which opens a MODEL argument on a suitable backend."""

import logging
from pathlib import Path
from typing import Any

from edgecaps.inference.session import open_session
from edgecaps.options.base import BackendChoice
from edgecaps.run_folder.search import model_path
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference import recognizer
from edgecaps_runtime.inference.tensorrt.engine_file import rebuild_hint, record_path
from edgecaps_runtime.system.machine import usable_cores

log = logging.getLogger(__name__)

LOOP_THREADS = 1 if usable_cores() <= 2 else 2  # for inference in the camera loop, since the other cores are decoding


class Recognizer(recognizer.Recognizer):
    """A loaded model that classifies crops.

    `model` is a run folder, an .onnx file or an .engine file. The default is the newest run folder. With
    `backend="auto"`, an .onnx file runs on TensorRT if TensorRT and a GPU are available, and otherwise on onnxruntime.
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

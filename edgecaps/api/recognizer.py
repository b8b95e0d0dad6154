"""From MODEL to a recognizer, building an engine if one is due."""

import logging
from pathlib import Path
from typing import get_args

from edgecaps.config.options import BackendChoice
from edgecaps.run_folder import model_path
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference import Backend, recognizer
from edgecaps_runtime.inference.model_file import read_model
from edgecaps_runtime.inference.nvidia import TensorRT, gpu_name, has_nvidia_driver
from edgecaps_runtime.inference.onnx_runtime import OnnxRuntimeBackend
from edgecaps_runtime.inference.tensorrt_engine import TensorRTBackend
from edgecaps_runtime.system.files import safe_name, sha256
from edgecaps_runtime.system.machine import cache_folder, usable_cores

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
        self.path = model_path(model)
        super().__init__(_open(self.path, backend, threads))
        log.info("%s runs on %s", self.path, self.backend.name)


def _open(path: Path, choice: BackendChoice, threads: int | None) -> Backend:
    if choice not in get_args(BackendChoice):
        raise UserError(f"There is no backend {choice!r}. Choose from: {', '.join(get_args(BackendChoice))}.")
    if path.suffix == ".engine":
        if choice == "onnxruntime":
            raise UserError(f"onnxruntime cannot run the engine {path}. Give the .onnx file that it came from.")
        return TensorRTBackend(path)
    content = read_model(path)
    if choice == "tensorrt":
        return _from_cached_engine(path, content)
    if choice == "auto" and has_nvidia_driver():
        OnnxRuntimeBackend(content, path)  # a bad file is the user's to mend, and no reason to fall back
        try:
            return _from_cached_engine(path, content)
        except UserError as reason:
            log.warning("Falling back from TensorRT to onnxruntime: %s", reason)
    return OnnxRuntimeBackend(content, path, cuda=True, threads=threads)


def _from_cached_engine(path: Path, content: bytes) -> Backend:
    from edgecaps.progress import spinner
    from edgecaps_export.builder import BuildOptions, build_engine

    library = TensorRT.find()
    key = f"{sha256(content)[:24]} {library.builder} {library.version} {gpu_name(required=True)}"
    engine = cache_folder() / "engines" / f"{safe_name(key)}.engine"
    if engine.exists():
        try:
            return TensorRTBackend(engine)
        except UserError:
            log.warning("The cached engine for %s does not load, and is built again.", path)
    log.info("Building an engine for %s. This happens once and can take some minutes.", path)
    with spinner("Building") as on_phase:
        build_engine(path, engine, BuildOptions(on_phase=on_phase))
    return TensorRTBackend(engine)

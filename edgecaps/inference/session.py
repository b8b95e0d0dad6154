"""The opening of an ONNX file or an engine as an inference session, with a cache of built engines."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from edgecaps.options.base import BackendChoice
from edgecaps.progress import spinner
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference import Session
from edgecaps_runtime.inference.metadata import DETECTOR_KEY
from edgecaps_runtime.inference.model_file import BadModel, read_model
from edgecaps_runtime.inference.onnx_runtime import OnnxRuntimeSession
from edgecaps_runtime.inference.tensorrt import nvidia
from edgecaps_runtime.inference.tensorrt.engine_file import record_path
from edgecaps_runtime.inference.tensorrt.session import TensorRTSession
from edgecaps_runtime.system.files import safe_name, sha256
from edgecaps_runtime.system.machine import cache_folder

if TYPE_CHECKING:
    import onnx

    from edgecaps_export.builder import Ranges

log = logging.getLogger(__name__)

# Raise this version when the same file would build a different engine, so that cached engines are not reused.
BUILD_VERSION = 4


def open_session(
    path: Path,
    choice: BackendChoice = "auto",
    threads: int | None = None,
    before_build: Callable[["onnx.ModelProto"], "Ranges"] = lambda model: {},
    *,
    as_on_gpu: bool = False,
) -> Session:
    """Opens a model on the chosen backend, and builds its TensorRT engine if that is needed.

    `before_build` returns the shape ranges of the dynamic inputs, or rejects a model before a build takes minutes.
    With `as_on_gpu`, a learnt detector uses the ONNX graph that is meant for GPUs, even on a CPU.
    """
    if choice not in get_args(BackendChoice):
        raise UserError(f"There is no backend {choice!r}. Choose from: {', '.join(get_args(BackendChoice))}.")
    if path.suffix == ".engine":
        if choice == "onnxruntime":
            raise UserError(f"onnxruntime cannot run the engine {path}. Give the .onnx file that it came from.")
        return TensorRTSession(path)
    content = read_model(path)
    if choice == "tensorrt":
        return _from_cached_engine(path, content, before_build)
    if choice == "auto" and nvidia.has_nvidia_driver():
        try:
            return _from_cached_engine(path, content, before_build)
        except BadModel:  # The user must fix a bad model, so this is no reason to fall back.
            raise
        except UserError as reason:
            log.warning("Falling back from TensorRT to onnxruntime: %s", reason)
    session = OnnxRuntimeSession(content, path, cuda=True, threads=threads)
    if DETECTOR_KEY not in session.metadata or not (session.on_gpu or as_on_gpu):
        return session
    from edgecaps_export.gpu_detector import for_gpu
    from edgecaps_export.graphs import read_graph

    return OnnxRuntimeSession(for_gpu(read_graph(path), path).SerializeToString(), path, cuda=True, threads=threads)


def _from_cached_engine(path: Path, content: bytes, before_build: Callable[["onnx.ModelProto"], "Ranges"]) -> Session:
    library = nvidia.TensorRT.find()
    keeps_fp32 = path.name.endswith(".fp32.onnx")
    model_key = sha256(content)[:24] + (" fp32" if keeps_fp32 else "")
    key = f"{model_key} {BUILD_VERSION} {library.builder} {library.version} {nvidia.the_gpu().name}"
    engine = cache_folder() / "engines" / f"{safe_name(key)}.engine"
    if engine.exists() and record_path(engine).exists():
        try:
            return TensorRTSession(engine)
        except UserError:
            log.warning("The cached engine for %s does not load, and is built again.", path)

    from edgecaps.inference.fp16_by_default import build_in_fp16
    from edgecaps_export.builder import BuildOptions, build_engine
    from edgecaps_export.graphs import read_graph

    model = read_graph(path)
    ranges = before_build(model)
    log.info("Building an engine for %s. This happens once and can take some minutes.", path)
    with spinner("Building") as on_phase:
        options = BuildOptions(on_phase=on_phase, ranges=ranges)
        if keeps_fp32 or not build_in_fp16(model, path, engine, options):
            build_engine(path, engine, options)
    return TensorRTSession(engine)

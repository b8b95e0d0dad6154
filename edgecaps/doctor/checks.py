"""Each thing that a device needs, with the fix for what is wrong."""

import platform
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from edgecaps.doctor.smoke_model import smoke_test_model
from edgecaps_calibration.sets import CropSet
from edgecaps_export.builder import BuildOptions, build_engine
from edgecaps_export.convert import Recipe, convert
from edgecaps_export.graphs import probe_crops, shape_of
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference.nvidia import Gpu, TensorRT, gpu_name, has_nvidia_driver
from edgecaps_runtime.system import board
from edgecaps_runtime.system.machine import is_jetson, require

_SYSTEM_OPENCV = (
    "csi:// and pipelines need it. Run: pip uninstall opencv-python, and use JetPack's or your system's OpenCV "
    "through: python3 -m venv --system-site-packages .venv"
)


class Finding(NamedTuple):
    name: str
    status: Literal["ok", "note", "problem"]  # a note is something that this machine can do without
    detail: str
    fix: str = ""


def examine() -> Iterator[Finding]:
    jetson = is_jetson()
    has_gpu = jetson or has_nvidia_driver()
    yield Finding("Board", "ok", board.board_name() + ("" if jetson else " (not a Jetson)"))
    if jetson:
        yield _jetpack()
        yield _power_mode()
    yield Finding("Python", "ok", f"{platform.python_version()}, numpy {np.__version__}")
    yield _try("onnxruntime", _onnxruntime, needed=True)
    opencv = _try("OpenCV", lambda: _version("cv2"), needed=True)
    yield opencv
    if opencv.status == "ok":
        yield _try("GStreamer", _gstreamer, needed=jetson)
    yield _try("torch", lambda: _version("torch"), needed=False)
    yield _try("CUDA", _cuda, needed=has_gpu)
    yield _try("pycuda", _pycuda, needed=has_gpu)
    tensorrt = _try("TensorRT", _tensorrt, needed=has_gpu)
    yield tensorrt
    if tensorrt.status == "ok" and gpu_name():
        for precision in "fp32", "fp16", "int8":
            yield _try(f"Engine, {precision}", partial(_engine, precision), needed=True)
    else:
        yield Finding("Engines", "note", "not tried", "They need a GPU, pycuda and TensorRT.")


def _try(name: str, check: Callable[[], str], *, needed: bool) -> Finding:
    try:
        return Finding(name, "ok", check())
    except UserError as error:
        return Finding(name, "problem" if needed else "note", "not usable", str(error))


def _jetpack() -> Finding:
    if (l4t := board.l4t_version()) is None:
        return Finding("JetPack", "note", "unknown", "/etc/nv_tegra_release cannot be read, as in some containers.")
    detail = f"{board.jetpack_of(l4t)} (L4T {l4t[0]}.{l4t[1]})"
    if l4t < board.OLDEST_L4T:
        return Finding("JetPack", "problem", detail, "Flash JetPack 6.1 or later, which has TensorRT 10.")
    return Finding("JetPack", "ok", detail)


def _power_mode() -> Finding:
    if (mode := board.power_mode()) and mode.startswith("MAXN"):
        return Finding("Power mode", "ok", mode)
    return Finding("Power mode", "note", mode or "unknown", "For the most speed, choose MAXN with sudo nvpmodel -m.")


def _version(module: str) -> str:
    return str(require(module).__version__)


def _onnxruntime() -> str:
    has_cuda = "CUDAExecutionProvider" in require("onnxruntime").get_available_providers()
    return f"{_version('onnxruntime')}, {'CUDA and CPU' if has_cuda else 'CPU'}"


def _gstreamer() -> str:
    from edgecaps_runtime.sources.gstreamer import has_gstreamer

    if not has_gstreamer():
        raise UserError(f"This OpenCV has no GStreamer. {_SYSTEM_OPENCV}")
    return "built into OpenCV"


def _cuda() -> str:
    if not has_nvidia_driver():
        raise UserError("No NVIDIA driver was found, so models run on the CPU. With a GPU, install its driver.")
    gpu = Gpu()
    major, minor = divmod(gpu.cuda.get_driver_version() // 10, 100)
    gpu.close()
    return f"{major}.{minor} on {gpu.name}"


def _pycuda() -> str:
    require("pycuda.driver")
    return str(require("pycuda").VERSION_TEXT)


def _tensorrt() -> str:
    library = TensorRT.find()
    if not library.is_supported:
        raise UserError(f"This is TensorRT {library.version}. Install 10 or later, which JetPack has from 6.1.")
    return f"{library.builder} {library.version}"


def _engine(precision: str) -> str:
    """Building an engine on a GPU also runs it and holds it to onnxruntime."""
    model = smoke_test_model()
    if precision != "fp32":
        model = convert(model, Recipe(precision, CropSet(probe_crops(shape_of(model), 128)), "minmax"))
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "smoke_test_model.onnx")
        source.write_bytes(model.SerializeToString())
        build_engine(source, source.with_suffix(".engine"), BuildOptions(max_batch=8))
    return "built, ran, and agrees with onnxruntime"

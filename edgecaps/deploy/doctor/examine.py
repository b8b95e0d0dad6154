"""The list of checks for this machine, and the severity of each failure. Each check runs in its own process."""

import platform
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from edgecaps.deploy.doctor import checks
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system import board
from edgecaps_runtime.system.addresses import redact
from edgecaps_runtime.system.isolation import Crashed, call_in_child
from edgecaps_runtime.system.machine import is_jetson

CHECK_SECONDS = 120
BUILD_SECONDS = 1200


class Finding(NamedTuple):
    name: str
    status: Literal["ok", "note", "problem"]  # A note is about something that this machine can work without.
    detail: str
    fix: str = ""


def examine(sources: Sequence[str] = ()) -> Iterator[Finding]:
    jetson = is_jetson()
    yield Finding("Board", "ok", board.board_name() + ("" if jetson else " (not a Jetson)"))
    if jetson:
        yield _jetpack()
        yield _power_mode()
    yield Finding("Python", "ok", f"{platform.python_version()}, numpy {np.__version__}")
    if jetson:
        yield _try("Packages", checks.packages, needed=False)
    onnxruntime = _try("onnxruntime", checks.onnxruntime, needed=True)
    yield onnxruntime
    yield _try("OpenCV", partial(checks.version, "cv2"), needed=True)
    yield _try("Numba", checks.numba, needed=True)
    yield _try("PyAV", checks.pyav, needed=True)
    yield _try("GStreamer", partial(checks.gstreamer, jetson), needed=jetson)
    yield _try("torch", partial(checks.version, "torch"), needed=False)
    yield from _gpu(jetson, has_onnxruntime=onnxruntime.status == "ok")
    for source in sources:
        yield from _routes(source)


def _try(name: str, check: Callable[[], str], *, needed: bool, seconds: float = CHECK_SECONDS) -> Finding:
    try:
        return Finding(name, "ok", call_in_child(check, seconds))
    except Crashed as crash:
        fix = redact(f"The check {crash}. Reinstall it, or its driver.")
        return Finding(name, "problem" if needed else "note", "crashed", fix)
    except UserError as error:
        return Finding(name, "problem" if needed else "note", "not usable", str(error))


def _gpu(jetson: bool, *, has_onnxruntime: bool) -> Iterator[Finding]:
    has_gpu = jetson or _try("", checks.driver, needed=False).detail != "not usable"
    cuda = _try("CUDA", checks.cuda, needed=has_gpu)
    yield cuda
    yield _try("pycuda", checks.pycuda, needed=has_gpu)
    tensorrt = _try("TensorRT", checks.tensorrt, needed=has_gpu)
    yield tensorrt
    if cuda.status != "ok" or tensorrt.status != "ok":
        yield Finding("Engines", "note", "not tried", "They need a GPU, pycuda and TensorRT.")
        return
    for kind in "fp32", "fp16", "int8", "detector":
        name = f"Engine, {kind}"
        if kind == "int8" and not has_onnxruntime:
            yield Finding(name, "note", "not tried", "Quantizing needs onnxruntime. Bring INT8 models from a desktop.")
        else:
            yield _try(name, partial(checks.engine, kind, has_onnxruntime), needed=True, seconds=BUILD_SECONDS)
    yield _try("CUDA graphs", checks.cuda_graphs, needed=False, seconds=BUILD_SECONDS)


def _routes(source: str) -> Iterator[Finding]:
    """Tries each decoding route of a source. A failed route is only a note, and the source fails if all routes do."""
    try:
        name, routes, advice = call_in_child(partial(checks.routes, source), CHECK_SECONDS)
    except UserError as error:
        yield Finding("Source", "problem", redact(source), redact(str(error)))
        return
    tried = [_try(f"By {route}", partial(checks.route, source, at), needed=False) for at, route in enumerate(routes)]
    works = any(finding.status == "ok" for finding in tried)
    yield Finding("Source", "ok", name) if works else Finding("Source", "problem", name, advice)
    yield from tried


def _jetpack() -> Finding:
    l4t = board.l4t_version()
    if l4t is None:
        return Finding("JetPack", "note", "unknown", "/etc/nv_tegra_release cannot be read, as in some containers.")
    detail = f"{board.jetpack_of(l4t)} (L4T {l4t[0]}.{l4t[1]})"
    if l4t < board.MIN_L4T:
        return Finding("JetPack", "problem", detail, "Flash JetPack 6.1 or later, which has TensorRT 10.")
    return Finding("JetPack", "ok", detail)


def _power_mode() -> Finding:
    mode = board.power_mode()
    if mode and mode.startswith("MAXN"):
        return Finding("Power mode", "ok", mode)
    return Finding("Power mode", "note", mode or "unknown", "For the most speed, choose MAXN with sudo nvpmodel -m.")


def print_finding(finding: Finding) -> None:
    print(f"{finding.status:8}{finding.name:18}{finding.detail}", flush=True)
    if finding.fix:
        print(f"{'':26}{finding.fix}")

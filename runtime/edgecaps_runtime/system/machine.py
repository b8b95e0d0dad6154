"""Facts about this machine, and hints for installing the packages that it lacks."""

import importlib
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from edgecaps_runtime.errors import UserError

TEGRA_RELEASE = Path("/etc/nv_tegra_release")

_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"
_IN_CLONE = "in your clone of edgecaps"
_FROM_JETPACK = (
    "JetPack brings it (sudo apt install nvidia-jetpack), and a virtual environment sees it only when made with: "
    "python3 -m venv --system-site-packages .venv"
)
_DESKTOP_FIXES = {
    "cv2": "Run: pip install opencv-python",
    "torch": "Run: pip install torch safetensors",
    "tensorrt": f"Run: pip install '.[tensorrt]' {_IN_CLONE}, or '.[rtx]' for TensorRT-RTX.",
    "tensorrt_rtx": f"Run: pip install '.[rtx]' {_IN_CLONE}.",
    "cuda": "Run: pip install cuda-bindings",
    "pycuda": "Put the CUDA toolkit's nvcc on PATH and run: pip install pycuda",
}
_JETSON_FIXES = {
    "cv2": _FROM_JETPACK,
    "tensorrt": _FROM_JETPACK,
    "torch": "Train on a desktop and copy the run folder here; nothing else needs torch.",
    "pycuda": "Run: PATH=/usr/local/cuda/bin:$PATH pip install pycuda",
}


def is_jetson() -> bool:
    return "tegra" in platform.release() or TEGRA_RELEASE.exists()


def install_hint(module: str) -> str:
    package = module.partition(".")[0]
    fixes = _DESKTOP_FIXES | (_JETSON_FIXES if is_jetson() else {})
    return fixes.get(package, f"Run: pip install . {_IN_CLONE}.")


def require(module: str) -> ModuleType:
    """Imports an optional module, or raises a UserError that says how to install it."""
    # onnxruntime reads this variable as it is imported. Without it, it keeps a device id and reports on its use.
    was_set = _NO_TELEMETRY in os.environ
    os.environ.setdefault(_NO_TELEMETRY, "1")
    try:
        return importlib.import_module(module)
    except (ImportError, OSError) as error:
        raise UserError(f"{module} cannot be imported ({error}). {install_hint(module)}") from error
    finally:
        if not was_set:
            os.environ.pop(_NO_TELEMETRY, None)


@contextmanager
def hidden_module(name: str) -> Iterator[None]:
    """Makes the import of a module fail for a while, unless it has been imported already."""
    sys.modules.setdefault(name, None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if sys.modules[name] is None:
            del sys.modules[name]


def cache_folder() -> Path:
    """Returns the folder for downloads, built TensorRT engines and TensorRT's timing caches."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "edgecaps"
    return Path(os.environ.get("EDGECAPS_CACHE") or default)


def is_leader() -> bool:
    """Under torchrun, only the process of rank 0 writes files and shows progress."""
    return os.environ.get("RANK", "0") == "0"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

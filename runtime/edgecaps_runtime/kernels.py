"""Numba compilation of the per-pixel and per-track loops, with a cache that keeps the machine code between runs.

A kernel's annotations are its signature, so each kernel is compiled once, before the first frame. Numba notices that
cached code is stale only when the kernel's own file changes, so a kernel must use no function or constant of another
file.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, TypeVar, cast, get_args, get_type_hints

import numpy as np

from edgecaps_runtime.system.machine import cache_folder, hidden_module
from edgecaps_runtime.types import Array

# Numba imports `coverage` if it can, and fails on a release before 7.6.1, such as the one that ROS 2 brings.
with hidden_module("coverage"):
    import numba
    from numba.core import event

log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])


def array_type(dtype: Any, dimensions: int, *, writable: bool = False) -> Any:
    """Returns Numba's type for a C-contiguous array, to annotate a kernel's parameter with."""
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=not writable)


Image = Annotated[Array, array_type(np.uint8, 3)]  # [H, W, 3], BGR
ImageOut = Annotated[Array, array_type(np.uint8, 3, writable=True)]
Plane = Annotated[Array, array_type(np.uint8, 2)]  # [H, W], unless a kernel says otherwise
PlaneOut = Annotated[Array, array_type(np.uint8, 2, writable=True)]
Matrix = Annotated[Array, array_type(np.float64, 2)]
MatrixOut = Annotated[Array, array_type(np.float64, 2, writable=True)]
Vector = Annotated[Array, array_type(np.float64, 1)]
Indices = Annotated[Array, array_type(np.int64, 1, writable=True)]
Flags = Annotated[Array, array_type(np.bool_, 1, writable=True)]

_pending: list[Any] = []
_lock = threading.Lock()


def kernel(function: Function) -> Function:
    """Marks a compiled function that Python calls. It releases the GIL while it runs."""
    dispatcher = numba.njit(function, nogil=True, error_model="numpy")
    _pending.append(dispatcher)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Marks a compiled function that only kernels call. Its machine code is cached as part of each calling kernel."""
    return cast(Function, numba.njit(function, error_model="numpy", no_cpython_wrapper=True, forceinline=True))


def compile_kernels() -> None:
    """Loads every imported kernel from the cache, or compiles it, so that no frame has to wait for the compiler."""
    with _lock, event.install_listener("numba:compile", _Announcement()):
        while _pending:
            dispatcher = _pending.pop()
            _enable_cache(dispatcher)
            hints = get_type_hints(dispatcher.py_func, include_extras=True)
            signature = tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")
            _compile(dispatcher, signature)
            dispatcher.disable_compile()


def _compile(dispatcher: Any, signature: tuple[Any, ...]) -> None:
    """A power cut can leave a file of the cache empty or cut short, and the cache's disk can be full."""
    try:
        dispatcher.compile(signature)
    except Exception:  # Unpickling raises anything. An error in the kernel itself is raised again below.
        try:
            dispatcher._cache.flush()
            dispatcher.compile(signature)
        except OSError:
            dispatcher._cache.disable()
            dispatcher.compile(signature)


def _enable_cache(dispatcher: Any) -> None:
    """Numba's cache folder is a global setting. It is restored, because other code in this process may rely on it."""
    chosen = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = chosen or str(cache_folder() / "kernels")
    try:
        with suppress(RuntimeError):  # No folder is writable, so the kernel is compiled at every start.
            dispatcher.enable_caching()
    finally:
        numba.config.CACHE_DIR = chosen


def _numba_type(hint: Any) -> Any:
    """An array's annotation holds its Numba type. A number or a NamedTuple has the type of its default value."""
    return get_args(hint)[1] if get_args(hint) else numba.typeof(hint())


class _Announcement(event.Listener):  # type: ignore[misc]
    _is_made = False

    def on_start(self, _: object) -> None:
        if not self._is_made:
            self._is_made = True
            log.info("Compiling the kernels for this machine. This takes up to a minute, and only the first time.")

    def on_end(self, _: object) -> None:
        pass

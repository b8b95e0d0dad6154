"""The onnxruntime backend, on CUDA or the CPU. The library is imported only when it is needed."""

import itertools
import json
import logging
import os
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference import Feeds, Held, Tensors, TensorSpec, Traffic, check_feeds
from edgecaps_runtime.inference.metadata import precision_of
from edgecaps_runtime.inference.model_file import damaged_model
from edgecaps_runtime.system.files import sha256, write_bytes
from edgecaps_runtime.system.isolation import Crashed, call_in_child
from edgecaps_runtime.system.machine import cache_folder, require, usable_cores
from edgecaps_runtime.types import Array

log = logging.getLogger(__name__)

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
MAX_THREADS = 4  # This project's networks are so small that more threads than this only wait for each other.


class NoOnnxRuntime(UserError):
    pass


def load_onnxruntime() -> Any:
    """The import can abort a process, so it is first tried in a child process."""
    crash = None if "onnxruntime" in sys.modules else _crash_on_import()
    if crash:
        raise NoOnnxRuntime(
            f"onnxruntime cannot be used: importing it {crash}. Its releases for Python 3.10 abort when some CPU cores "
            "are offline, as in a Jetson's lower power modes. Choose a mode with every core (MAXN, which is 0 on an "
            "AGX Orin: sudo nvpmodel -m 0), or run a TensorRT engine, which needs no onnxruntime."
        )
    try:
        return require("onnxruntime")
    except UserError as error:
        raise NoOnnxRuntime(str(error)) from error


@cache
def _crash_on_import() -> str | None:
    """A success is remembered for these files and these cores, since the child adds a tenth to the start."""
    spec = find_spec("onnxruntime")
    origin = spec.origin if spec else None
    key = sys.executable, origin, origin and os.path.getmtime(origin), os.cpu_count()
    mark = cache_folder() / "imports" / sha256(ascii(key).encode())[:16]
    if os.path.exists(mark):
        return None
    try:
        call_in_child(_import)
    except Crashed as crash:
        # The child also fails, with no signal, where a program that embeds Python has no interpreter to start it with.
        return str(crash) if crash.by_signal else None
    with suppress(OSError, UserError):
        write_bytes(mark, b"")
    return None


def _import() -> None:
    with suppress(UserError):  # If the module is missing, the parent's own import reports that.
        require("onnxruntime")


def session_options(threads: int, *, may_overflow: bool = True) -> Any:
    options = load_onnxruntime().SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # Batches and mosaics vary in shape, and each shape would keep a memory plan.
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Idle threads that spin starve the decoder.
    # On a CPU without VNNI, the sums in the fast INT8 code saturate, unless the activations have only seven bits.
    if may_overflow:
        options.add_session_config_entry("session.x64quantprecision", "1")
    return options


class OnnxRuntimeSession:
    def __init__(self, model: bytes, name: object, *, cuda: bool = False, threads: int | None = None) -> None:
        self._library = load_onnxruntime()
        self._model = model
        self._model_name = name
        cuda = cuda and CUDA in self._library.get_available_providers()
        self._providers = [CUDA, CPU] if cuda else [CPU]
        self._threads = threads or min(usable_cores(), MAX_THREADS)
        self._is_integer = False
        self._held: dict[int, Array] = {}
        self._numbers = itertools.count()
        self.traffic = Traffic()
        try:
            self._session = self._open()
        except Exception as error:  # onnxruntime's errors share no narrower base class.
            raise damaged_model(name) from error
        self.on_gpu = CUDA in self._session.get_providers()
        if cuda and not self.on_gpu:
            log.warning("onnxruntime could not start CUDA and runs on the CPU. See: edgecaps doctor")
        self.name = f"onnxruntime ({'CUDA' if self.on_gpu else 'CPU'})"
        self.metadata = dict(self._session.get_modelmeta().custom_metadata_map)
        if not self.on_gpu and precision_of(self.metadata) == "int8":
            # The import is late because onnx loads slowly.
            from edgecaps_runtime.inference.integer_convolutions import with_integer_convolutions

            self._model = with_integer_convolutions(model)
            self._is_integer = True
            self._session = self._open()
        self.inputs = {tensor.name: _spec(tensor) for tensor in self._session.get_inputs()}
        self.outputs = {tensor.name: _spec(tensor) for tensor in self._session.get_outputs()}
        first_shape = next((spec.shape for spec in self.inputs.values()), ())
        self.batch_sizes: tuple[int, ...] = first_shape[:1] if first_shape and first_shape[0] > 0 else ()

    def run(self, feeds: Feeds) -> dict[str, Array]:
        if self._session is None:
            raise UserError(f"{self._model_name} was closed. Open it again.")
        check_feeds(feeds, self.inputs, self._model_name)
        arrays = {name: self._held[feed.number] if isinstance(feed, Held) else feed for name, feed in feeds.items()}
        start = time.perf_counter()
        outputs = dict(zip(self.outputs, self._session.run(None, arrays), strict=True))
        self.traffic.note_run(feeds, outputs, time.perf_counter() - start)
        return outputs

    def hold(self, array: Array) -> Held:
        number = next(self._numbers)
        self._held[number] = array.copy()
        self.traffic.bytes_up += array.nbytes
        return Held(number, array.dtype, array.shape)

    def release(self, held: Held) -> None:
        del self._held[held.number]

    def time_phases(self, feeds: Tensors) -> dict[str, float]:
        start = time.perf_counter()
        self.run(feeds)
        return {"latency": (time.perf_counter() - start) * 1000}

    def time_layers(self, feeds: Tensors, repeats: int) -> dict[str, float]:
        with tempfile.TemporaryDirectory() as folder:
            session = self._open(profile_prefix=f"{folder}/profile")
            for _ in range(repeats + 1):
                session.run(None, feeds)
            events = json.loads(Path(session.end_profiling()).read_bytes())
        times: dict[str, list[float]] = defaultdict(list)
        for event in events:
            if event["name"].endswith("_kernel_time"):
                times[event["name"].removesuffix("_kernel_time")].append(event["dur"] / 1000)
        return {layer: sum(calls[1:]) / repeats for layer, calls in times.items()}  # The first call allocates memory.

    def close(self) -> None:
        self._session = None

    def _open(self, profile_prefix: str | None = None) -> Any:
        options = session_options(self._threads, may_overflow=not self._is_integer)
        if profile_prefix:
            options.enable_profiling = True
            options.profile_file_prefix = profile_prefix
        return self._library.InferenceSession(self._model, options, providers=self._providers)


def _spec(tensor: Any) -> TensorSpec:
    kind = tensor.type.removeprefix("tensor(").removesuffix(")")
    dtype = np.float32 if kind == "float" else np.sctypeDict.get(kind, object)
    return TensorSpec(np.dtype(dtype), tuple(side if isinstance(side, int) else -1 for side in tensor.shape))

"""A TensorRT engine, driven through pycuda."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference.engine_file import EngineRecord, read_engine, rebuild_hint
from edgecaps_runtime.inference.metadata import INPUT
from edgecaps_runtime.inference.nvidia import Gpu, TensorRT
from edgecaps_runtime.types import Array, Shape


@dataclass
class _Buffer:
    host: Array  # page-locked, as asynchronous copies need
    device: Any


class TensorRTBackend:
    def __init__(self, path: Path) -> None:
        plan, record = read_engine(path)
        self._path, self.info = path, record.model
        self._library = TensorRT.find(record.builder)
        self._messages: list[str] = []
        self._logger = self._library.logger(self._messages)
        self._lock = threading.Lock()
        self._buffers: dict[str, _Buffer] = {}
        self._events: list[Any] = []
        self._runtime: Any = None
        self._engine: Any = None
        self._context: Any = None
        self._stream: Any = None
        self._gpu, self._closed = Gpu(), False
        self.name = f"{record.builder} {self._library.version} ({self._gpu.name})"
        try:
            self._check_origin(record)
            with self._on_gpu():
                self._load(plan)
        except BaseException:
            self.close()
            raise

    def run(self, crops: Array) -> dict[str, Array]:
        with self._on_gpu():
            parts = [self._execute(part) for part in self._split(crops)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def time_phases(self, crops: Array) -> dict[str, float]:
        phases: dict[str, float] = defaultdict(float)
        host_times: list[float] = []

        def mark(step: int) -> None:
            self._events[step].record(self._stream)
            host_times.append(time.perf_counter())

        with self._on_gpu():
            for part in self._split(crops):
                self._execute(part, mark)
                for step, phase in enumerate(("h2d", "compute", "d2h")):
                    elapsed = self._events[step].time_till(self._events[step + 1])
                    phases["latency"] += elapsed
                    phases[phase] += elapsed
                phases["enqueue"] += (host_times[-2] - host_times[-3]) * 1000
        return dict(phases)

    def time_layers(self, crops: Array, repeats: int) -> dict[str, float]:
        times: dict[str, float] = defaultdict(float)
        base = self._library.module.IProfiler

        class Profiler(base):  # type: ignore[misc, valid-type]
            def __init__(self) -> None:
                base.__init__(self)

            def report_layer_time(self, layer: str, milliseconds: float) -> None:
                times[layer] += milliseconds / repeats

        with self._on_gpu():
            self._context.profiler = Profiler()
            for part in self._split(crops) * repeats:
                self._execute(part)
            self._new_context()  # a profiler slows its context for good
        return dict(times)

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
            with self._gpu.current():
                if self._stream is not None:
                    self._stream.synchronize()
                # Each is destroyed with its last reference, and each must go before the next.
                self._context = None
                self._engine = None
                self._runtime = None
                while self._buffers:
                    self._buffers.popitem()[1].device.free()
                self._events.clear()
                self._stream = None
            self._gpu.close()

    @contextmanager
    def _on_gpu(self) -> Iterator[None]:
        with self._lock:
            if self._closed:
                raise UserError(f"{self._path} was closed. Open it again.")
            try:
                with self._gpu.current():
                    yield
            except self._gpu.cuda.Error as error:
                raise UserError(f"CUDA failed on {self._path}: {error}. Check the GPU: edgecaps doctor") from error

    def _check_origin(self, record: EngineRecord) -> None:
        # A TensorRT-RTX plan is finished for the GPU at load time, so only its version binds it.
        other_gpu = record.builder == "TensorRT" and record.gpu not in (None, self._gpu.name)
        if record.version != self._library.version or other_gpu:
            raise UserError(
                f"{self._path} was built with {record.builder} {record.version} on {record.gpu or 'another machine'}; "
                f"this machine has {self._library.version} on {self._gpu.name}.\n{rebuild_hint(self._path)}"
            )

    def _load(self, plan: bytes) -> None:
        cuda = self._gpu.cuda
        self._runtime = self._library.module.Runtime(self._logger)
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        self._check(self._engine is not None, "load")
        self._max_batch, *shape = self._engine.get_tensor_profile_shape(INPUT, 0)[2]
        self.shape = Shape(*shape)
        self._stream = cuda.Stream()
        self._events = [cuda.Event() for _ in range(4)]
        for index in range(self._engine.num_io_tensors):
            name = self._engine.get_tensor_name(index)
            largest = (self._max_batch, *tuple(self._engine.get_tensor_shape(name))[1:])
            self._buffers[name] = _Buffer(
                cuda.pagelocked_empty(largest, np.float32), cuda.mem_alloc(4 * math.prod(largest))
            )
        self._new_context()

    def _new_context(self) -> None:
        self._context = self._engine.create_execution_context()
        self._check(self._context is not None, "make a context for")
        self._batch = 0
        for name in self._buffers:
            self._check(self._context.set_tensor_address(name, int(self._buffers[name].device)), f"bind {name} of")

    def _split(self, crops: Array) -> list[Array]:
        return [crops[at : at + self._max_batch] for at in range(0, len(crops), self._max_batch)]

    def _execute(self, crops: Array, mark: Callable[[int], None] = lambda step: None) -> dict[str, Array]:
        # No local names a buffer or the stream: a traceback would keep it alive past close().
        cuda, count = self._gpu.cuda, len(crops)
        outputs = [name for name in self._buffers if name != INPUT]
        if count != self._batch:
            self._check(self._context.set_input_shape(INPUT, crops.shape), f"set a batch of {count} on")
            self._batch = count
        self._buffers[INPUT].host[:count] = crops
        mark(0)
        cuda.memcpy_htod_async(self._buffers[INPUT].device, self._buffers[INPUT].host[:count], self._stream)
        mark(1)
        self._check(self._context.execute_async_v3(self._stream.handle), "run")
        mark(2)
        for name in outputs:
            cuda.memcpy_dtoh_async(self._buffers[name].host[:count], self._buffers[name].device, self._stream)
        mark(3)
        self._stream.synchronize()
        return {name: np.array(self._buffers[name].host[:count]) for name in outputs}

    def _check(self, succeeded: bool, action: str) -> None:
        if not succeeded:
            reason = "; ".join(self._messages) or "it gave no reason"
            raise UserError(f"TensorRT could not {action} {self._path}: {reason}.\n{rebuild_hint(self._path)}")

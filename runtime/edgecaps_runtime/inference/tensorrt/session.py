"""A thread-safe session that runs any TensorRT engine."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference import Feeds, Held, Tensors, Traffic, check_feeds
from edgecaps_runtime.inference.metadata import DETECTOR_KEY
from edgecaps_runtime.inference.tensorrt.engine import Engine, Shapes
from edgecaps_runtime.inference.tensorrt.engine_file import EngineRecord, read_engine, rebuild_hint
from edgecaps_runtime.inference.tensorrt.launcher import Launcher, shapes_of
from edgecaps_runtime.inference.tensorrt.nvidia import TensorRT, the_gpu
from edgecaps_runtime.types import Array


class TensorRTSession:
    on_gpu = True

    def __init__(self, path: Path, *, graphs: bool = True) -> None:
        plan, record = read_engine(path)
        self._path = path
        self.metadata = record.metadata if record else {}
        self._library = TensorRT.find(record.builder if record else None)
        self._gpu = the_gpu()
        self.name = f"{self._library.builder} {self._library.version} ({self._gpu.name})"
        if record:
            self._check_origin(record)
        self._lock = threading.Lock()
        self._closed = False
        self._engine = Engine(path, self._library, self._gpu.cuda, holds_inputs=DETECTOR_KEY in self.metadata)
        self.traffic = Traffic()
        self._launcher = Launcher(self._engine, self._gpu.cuda.Error, graphs=graphs)
        self._events: list[Any] = []
        try:
            with self._on_gpu():
                self._engine.load(plan)
                self.inputs, self.outputs = self._engine.inputs, self._engine.outputs
                self.batch_sizes = self._batch_sizes()
                self._events = [self._gpu.cuda.Event() for _ in range(4)]
                self._launcher.capture(self._known_shapes())
        except BaseException:
            self.close()
            raise

    @property
    def graph_failure(self) -> str | None:
        return self._launcher.failure

    def run(self, feeds: Feeds) -> dict[str, Array]:
        check_feeds(feeds, self.inputs, self._path)
        with self._on_gpu():
            start = time.perf_counter()
            self._launcher.capture([shapes_of(feeds)])
            outputs = self._launcher.run(feeds)
            self.traffic.note_run(feeds, outputs, time.perf_counter() - start)
            return outputs

    def hold(self, array: Array) -> Held:
        with self._on_gpu():
            self.traffic.bytes_up += array.nbytes
            return self._engine.hold(array)

    def release(self, held: Held) -> None:
        with self._lock:
            self._engine.release(held)

    def time_phases(self, feeds: Tensors) -> dict[str, float]:
        """A CUDA graph has no separate phases, so the phases are always timed on a plain enqueue."""
        host_times: list[float] = []

        def mark() -> None:
            self._events[len(host_times)].record(self._engine.stream)
            host_times.append(time.perf_counter())

        def between_marks() -> list[float]:
            return [self._events[n].time_till(self._events[n + 1]) for n in range(len(host_times) - 1)]

        with self._on_gpu():
            self._launcher.run_plain(feeds, mark)
            phases = dict(zip(("h2d", "compute", "d2h"), between_marks(), strict=True))
            phases |= {"latency": sum(phases.values()), "enqueue": 1000 * (host_times[2] - host_times[1])}
            if self._launcher.uses_graphs:
                host_times.clear()
                self._launcher.run(feeds, mark)
                phases |= {"plain_latency": phases["latency"], "latency": sum(between_marks())}
        return phases

    def time_layers(self, feeds: Tensors, repeats: int) -> dict[str, float]:
        times: dict[str, float] = defaultdict(float)
        base = self._library.module.IProfiler

        class Profiler(base):  # type: ignore[misc, valid-type]
            def __init__(self) -> None:
                base.__init__(self)

            def report_layer_time(self, layer: str, milliseconds: float) -> None:
                times[layer] += milliseconds / repeats

        with self._on_gpu():
            # A profiler slows an execution context permanently, so profiling uses a temporary context.
            context = self._engine.add_context(shapes_of(feeds))
            profiler = Profiler()
            self._engine.set_profiler(context, profiler)
            for _ in range(repeats):
                self._launcher.run_plain(feeds, context=context)
            self._engine.drop_contexts(context)
        return dict(times)

    def close(self) -> None:
        # A UserError means that the session is already closed, or that the GPU has failed, which was reported earlier.
        with suppress(UserError), self._on_gpu():
            self._closed = True
            if self._engine.stream is not None:
                self._engine.stream.synchronize()
            self._launcher.close()
            self._events.clear()
            self._engine.close()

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
        # A TensorRT-RTX plan is compiled for the GPU at load time, so only the library's version has to match.
        other_gpu = record.builder == "TensorRT" and record.gpu not in (None, self._gpu.name)
        if record.version != self._library.version or other_gpu:
            raise UserError(
                f"{self._path} was built with {record.builder} {record.version} on {record.gpu or 'another machine'}; "
                f"this machine has {self._library.version} on {self._gpu.name}.\n{rebuild_hint(self._path)}"
            )

    def _batch_sizes(self) -> tuple[int, ...]:
        """Returns the first input's smallest and largest batch size, and the powers of two between them."""
        name = next(iter(self.inputs))
        smallest, largest = self._engine.smallest[name], self._engine.largest[name]
        if not largest:  # a scalar
            return (1,)
        powers = (2**power for power in range(largest[0].bit_length()))
        between = [size for size in powers if size > smallest[0]]
        return tuple(sorted({smallest[0], *between, largest[0]}))

    def _known_shapes(self) -> list[Shapes]:
        """Returns the input shapes of each batch size, or none if another dimension is dynamic too."""
        smallest, largest = self._engine.smallest, self._engine.largest
        if smallest == largest:
            return [largest]
        for name, shape in largest.items():
            if smallest[name] != (self.batch_sizes[0], *shape[1:]) or shape[:1] != self.batch_sizes[-1:]:
                return []  # Each shape is then captured on first use.
        return [{name: (size, *shape[1:]) for name, shape in largest.items()} for size in self.batch_sizes]

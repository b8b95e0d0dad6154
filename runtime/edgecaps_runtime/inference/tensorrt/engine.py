"""A deserialized TensorRT engine with its buffers and its stream. Every call needs a current CUDA context."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference import Feeds, Held, TensorSpec
from edgecaps_runtime.inference.tensorrt.engine_file import rebuild_hint
from edgecaps_runtime.inference.tensorrt.nvidia import TensorRT
from edgecaps_runtime.types import Array

Shapes = Mapping[str, tuple[int, ...]]


class Engine:
    """Execution contexts are referred to by number, and no local variable holds a context, a buffer or the stream.

    A traceback would keep such an object alive past `close`, which must destroy them in a fixed order.
    """

    def __init__(self, path: Path, library: TensorRT, cuda: Any, *, holds_inputs: bool) -> None:
        """With `holds_inputs`, an input may already be on the GPU, so `write` uploads the inputs, and not `enqueue`."""
        self.inputs: dict[str, TensorSpec] = {}
        self.outputs: dict[str, TensorSpec] = {}
        self.smallest: dict[str, tuple[int, ...]] = {}
        self.largest: dict[str, tuple[int, ...]] = {}
        self.stream: Any = None
        self._path = path
        self._trt = library.module
        self._cuda = cuda
        self._messages: list[str] = []
        self._logger = library.logger(self._messages)
        self._holds_inputs = holds_inputs
        self._is_rtx = library.builder == "TensorRT-RTX"
        self._runtime: Any = None
        self._runtime_config: Any = None
        self._runtime_cache: Any = None
        self._scratch: Any = None  # All execution contexts share this memory, since only one context runs at a time.
        self._held: list[Any] = []
        self._unused: list[int] = []  # indices into `_held` that were released
        self._engine: Any = None
        self._contexts: list[Any] = []
        self._host: dict[str, Array] = {}  # flat and page-locked, as asynchronous copies require
        self._device: dict[str, Any] = {}
        self._views: list[dict[str, Array]] = []  # of the host buffers, at each execution context's shapes

    def load(self, plan: bytes) -> None:
        """Deserializes the plan, creates execution context 0, and allocates buffers for the largest shapes."""
        self._runtime = self._trt.Runtime(self._logger)
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        self._check(self._engine is not None, "load")
        for name in map(self._engine.get_tensor_name, range(self._engine.num_io_tensors)):
            self._describe(name)
        self.stream = self._cuda.Stream()
        self._scratch = self._cuda.mem_alloc(max(self._engine.device_memory_size_v2, 1))
        if self._is_rtx:
            self._configure_rtx()
        self._create_context()
        for name, shape in self._resolve(0, self.largest).items():
            self._host[name] = self._cuda.pagelocked_empty(math.prod(shape), (self.inputs | self.outputs)[name].dtype)
            self._device[name] = self._cuda.mem_alloc(self._host[name].nbytes)
        self._bind(0)
        self.set_shapes(0, self.largest)

    def add_context(self, shapes: Shapes) -> int:
        number = self._create_context()
        self._bind(number)
        self.set_shapes(number, shapes)
        return number

    def drop_contexts(self, first: int) -> None:
        del self._contexts[first:], self._views[first:]

    def set_shapes(self, context: int, shapes: Shapes) -> None:
        views = self._views[context]
        if not views or any(views[name].shape != shape for name, shape in shapes.items()):
            views.clear()
            resolved = self._resolve(context, shapes)
            views |= {name: self._host[name][: math.prod(shape)].reshape(shape) for name, shape in resolved.items()}

    def set_profiler(self, context: int, profiler: Any) -> None:
        self._contexts[context].profiler = profiler

    def hold(self, array: Array) -> Held:
        staging = self._host[next(iter(self.inputs))]
        if not self._unused:
            self._held.append(self._cuda.mem_alloc(staging.nbytes))
            self._unused.append(len(self._held) - 1)
        number = self._unused.pop()
        view = staging[: array.size].reshape(array.shape)
        view[...] = array
        self._cuda.memcpy_htod_async(self._held[number], view, self.stream)
        self.stream.synchronize()  # The next array goes through the same page-locked buffer.
        return Held(number, array.dtype, array.shape)

    def release(self, held: Held) -> None:
        self._unused.append(held.number)

    def write(self, context: int, feeds: Feeds) -> None:
        for name, feed in feeds.items():
            view = self._views[context][name]
            if isinstance(feed, Held):
                self._cuda.memcpy_dtod_async(self._device[name], self._held[feed.number], view.nbytes, self.stream)
                continue
            view[...] = feed
            if self._holds_inputs:
                self._cuda.memcpy_htod_async(self._device[name], view, self.stream)

    def enqueue(self, context: int, mark: Callable[[], None] = lambda: None) -> None:
        """`mark` is called before, between and after the upload, the inference and the download."""
        mark()
        if not self._holds_inputs:
            for name in self.inputs:
                self._cuda.memcpy_htod_async(self._device[name], self._views[context][name], self.stream)
        mark()
        self._check(self._contexts[context].execute_async_v3(self.stream.handle), "run")
        mark()
        for name in self.outputs:
            self._cuda.memcpy_dtoh_async(self._views[context][name], self._device[name], self.stream)
        mark()

    def read(self, context: int) -> dict[str, Array]:
        self.stream.synchronize()
        return {name: np.array(self._views[context][name]) for name in self.outputs}

    def close(self) -> None:
        # Each object is destroyed when its last reference goes, and the objects must be destroyed in this order.
        self.drop_contexts(0)
        self._runtime_config = None
        self._runtime_cache = None
        self._engine = None
        self._runtime = None
        self._host.clear()
        if self._scratch is not None:
            self._held.append(self._scratch)
        self._scratch = None
        while self._held:
            self._held.pop().free()
        while self._device:
            self._device.popitem()[1].free()
        self.stream = None

    def _describe(self, name: str) -> None:
        dtype = np.dtype(self._trt.nptype(self._engine.get_tensor_dtype(name)))
        spec = TensorSpec(dtype, tuple(self._engine.get_tensor_shape(name)))
        if self._engine.get_tensor_mode(name) != self._trt.TensorIOMode.INPUT:
            self.outputs[name] = spec
            return
        limits = self._engine.get_tensor_profile_shape(name, 0) if -1 in spec.shape else [spec.shape]
        self.inputs[name] = spec
        self.smallest[name], self.largest[name] = tuple(limits[0]), tuple(limits[-1])

    def _configure_rtx(self) -> None:
        """Compiles the specialized kernels eagerly. A CUDA graph would keep the slow ones that RTX runs until then."""
        self._runtime_config = self._engine.create_runtime_config()
        self._runtime_cache = self._runtime_config.create_runtime_cache()
        self._runtime_config.set_runtime_cache(self._runtime_cache)
        eager = self._trt.DynamicShapesKernelSpecializationStrategy.EAGER
        self._runtime_config.dynamic_shapes_kernel_specialization_strategy = eager
        self._runtime_config.set_execution_context_allocation_strategy(self._user_managed)

    @property
    def _user_managed(self) -> Any:
        return self._trt.ExecutionContextAllocationStrategy.USER_MANAGED

    def _create_context(self) -> int:
        self._contexts.append(
            self._engine.create_execution_context(self._runtime_config if self._is_rtx else self._user_managed)
        )
        self._views.append({})
        self._check(self._contexts[-1] is not None, "make a context for")
        self._contexts[-1].set_device_memory(int(self._scratch), self._engine.device_memory_size_v2)
        return len(self._contexts) - 1

    def _bind(self, context: int) -> None:
        for name in self._device:
            self._check(self._contexts[context].set_tensor_address(name, int(self._device[name])), f"bind {name} of")

    def _resolve(self, context: int, shapes: Shapes) -> Shapes:
        """Sets the input shapes, and returns them together with the resulting output shapes."""
        for name, shape in shapes.items():
            self._check(self._contexts[context].set_input_shape(name, shape), f"set the shape {shape} on {name} of")
        outputs = {name: tuple(self._contexts[context].get_tensor_shape(name)) for name in self.outputs}
        if varying := [name for name, shape in outputs.items() if -1 in shape]:
            raise UserError(
                f"The size of {varying[0]}, an output of {self._path}, depends on the data, as NMS's does. "
                "Export the model without that step, or use --backend onnxruntime."
            )
        return {**shapes, **outputs}

    def _check(self, succeeded: bool, action: str) -> None:
        if not succeeded:
            reason = "; ".join(self._messages) or "it gave no reason"
            raise UserError(f"TensorRT could not {action} {self._path}: {reason}.\n{rebuild_hint(self._path)}")

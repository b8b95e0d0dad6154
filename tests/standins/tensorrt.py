"""Every public name here is held to the real bindings, and slots keep the product from setting any other."""

import enum
import json
import math
import sys
from contextlib import suppress

import numpy as np

from tests.standins.hardware import hardware

__version__ = "10.3.0"
_SCRATCH_BYTES = 4096


class NetworkDefinitionCreationFlag(enum.IntEnum):
    STRONGLY_TYPED = 1


class MemoryPoolType(enum.IntEnum):
    WORKSPACE = 0


class BuilderFlag(enum.IntEnum):
    TF32 = 6


class TensorIOMode(enum.IntEnum):
    INPUT = 1
    OUTPUT = 2


class ExecutionContextAllocationStrategy(enum.IntEnum):
    STATIC = 0
    USER_MANAGED = 2


class DataType(enum.Enum):
    FLOAT = np.float32
    HALF = np.float16
    INT32 = np.int32
    INT64 = np.int64
    UINT8 = np.uint8


def nptype(trt_type):
    return trt_type.value


class _Callback:
    """pybind11 crashes on a subclass that skips the base's __init__."""

    def __init__(self):
        self._is_initialized = True


class ILogger(_Callback):
    class Severity(enum.IntEnum):
        ERROR = 1
        INFO = 3

    def log(self, severity, message):
        raise NotImplementedError


class IProfiler(_Callback):
    def report_layer_time(self, layer, milliseconds):
        raise NotImplementedError


class IProgressMonitor(_Callback):
    def phase_start(self, phase, parent, steps):
        raise NotImplementedError

    def step_complete(self, phase, step):
        raise NotImplementedError

    def phase_finish(self, phase):
        raise NotImplementedError


def _fail(logger, message):
    assert logger._is_initialized
    logger.log(ILogger.Severity.INFO, "chatter")
    logger.log(ILogger.Severity.ERROR, message)


class INetworkDefinition:
    __slots__ = ("_model",)


class ParserError:
    def desc(self):
        return "the parser's own words"


class OnnxParser:
    __slots__ = ("_network", "num_errors")

    def __init__(self, network, logger):
        self._network, self.num_errors = network, int("parse" in hardware.failing)

    def parse(self, model):
        self._network._model = model
        return not self.num_errors

    def get_error(self, index):
        return ParserError()


class IOptimizationProfile:
    __slots__ = ("_shapes",)

    def __init__(self):
        self._shapes = {}

    def set_shape(self, name, smallest, usual, largest):
        hardware.insist((np.diff([smallest, usual, largest], axis=0) >= 0).all(), "a profile that is out of order")
        self._shapes[name] = smallest, usual, largest


class ITimingCache:
    def serialize(self):
        return memoryview(b"timings")


class IBuilderConfig:
    __slots__ = ("_profile", "progress_monitor")

    def __init__(self):
        self._profile = IOptimizationProfile()

    def set_memory_pool_limit(self, pool, size):
        hardware.insist(pool is MemoryPoolType.WORKSPACE and size > 0, "a wrong memory pool")

    def clear_flag(self, flag):
        hardware.insist(isinstance(flag, BuilderFlag), "a wrong flag")

    def add_optimization_profile(self, profile):
        self._profile = profile
        return 0

    def create_timing_cache(self, content):
        hardware.calls["warm timing cache"] += content == b"timings"
        return ITimingCache() if content in (b"", b"timings") else None

    def set_timing_cache(self, cache, ignore_mismatch):
        return isinstance(cache, ITimingCache)

    def get_timing_cache(self):
        return ITimingCache()


class Builder:
    __slots__ = ("_logger",)

    def __init__(self, logger):
        hardware.use("Builder")
        self._logger = logger

    def create_network(self, flags):
        return INetworkDefinition() if flags == 1 << NetworkDefinitionCreationFlag.STRONGLY_TYPED else None

    def create_builder_config(self):
        return IBuilderConfig()

    def create_optimization_profile(self):
        return IOptimizationProfile()

    def build_serialized_network(self, network, config):
        hardware.calls["build"] += 1
        monitor = config.progress_monitor
        with suppress(BaseException):  # as the real bindings do
            monitor.phase_start("Optimizing", None, 1)
        goes_on = monitor._is_initialized and monitor.step_complete("Optimizing", 0)
        monitor.phase_finish("Optimizing")
        if "build" in hardware.failing or not goes_on:
            return _fail(self._logger, "the builder's own words")
        return memoryview(json.dumps(config._profile._shapes).encode() + b"\n" + network._model)


class Runtime:
    __slots__ = ("_logger",)

    def __init__(self, logger):
        hardware.use("Runtime")
        hardware.alive["runtime"] += 1
        self._logger = logger

    def deserialize_cuda_engine(self, plan):
        if not hardware.use("deserialize_cuda_engine"):
            return _fail(self._logger, "the runtime's own words")
        shapes, _, model = bytes(plan).partition(b"\n")
        return ICudaEngine(json.loads(shapes), _Graph(model))

    def __del__(self):
        hardware.release("runtime", after=["engine"] * (hardware.alive["runtime"] == 1))


class _Graph:
    """Computes with onnxruntime where the process has it, and with onnx's slow reference where it must do without."""

    def __init__(self, content):
        import onnx.reference

        model = onnx.load_model_from_string(content)
        self.inputs = [value.name for value in model.graph.input]
        tensors = {value.name: value.type.tensor_type for value in [*model.graph.input, *model.graph.output]}
        self.shapes = {name: tuple(side.dim_value or -1 for side in kind.shape.dim) for name, kind in tensors.items()}
        self._content = content
        self.types = {name: onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type) for name, kind in tensors.items()}
        fast = sys.modules.get("onnxruntime")
        self.run = (fast.InferenceSession(content) if fast else onnx.reference.ReferenceEvaluator(model)).run

    def output_shape(self, name, input_shapes):
        """A side that does not follow from the inputs' shapes depends on the data, and is -1."""
        import onnx

        model = onnx.load_model_from_string(self._content)
        for value in model.graph.input:
            for side, length in zip(value.type.tensor_type.shape.dim, input_shapes[value.name], strict=True):
                side.dim_value = length
        for value in model.graph.output:
            for side in value.type.tensor_type.shape.dim:
                side.ClearField("dim_param")
        del model.graph.value_info[:]
        (output,) = (
            value
            for value in onnx.shape_inference.infer_shapes(model, data_prop=True).graph.output
            if value.name == name
        )
        return tuple(side.dim_value or -1 for side in output.type.tensor_type.shape.dim)


class ICudaEngine:
    __slots__ = ("_graph", "_profile", "num_io_tensors")

    device_memory_size_v2 = _SCRATCH_BYTES

    def __init__(self, profile, graph):
        hardware.alive["engine"] += 1
        self._profile, self._graph, self.num_io_tensors = profile, graph, len(graph.shapes)

    def get_tensor_name(self, index):
        return list(self._graph.shapes)[index]

    def get_tensor_shape(self, name):
        return self._graph.shapes[name]

    def get_tensor_dtype(self, name):
        return DataType(self._graph.types[name].type)

    def get_tensor_mode(self, name):
        return TensorIOMode.INPUT if name in self._graph.inputs else TensorIOMode.OUTPUT

    def get_tensor_profile_shape(self, name, profile):
        return [tuple(shape) for shape in self._profile[name]]

    def create_execution_context(self, strategy=ExecutionContextAllocationStrategy.STATIC):
        if not hardware.block("create_execution_context"):
            return None
        is_static = strategy is ExecutionContextAllocationStrategy.STATIC
        hardware.calls["context with its own memory"] += is_static
        return IExecutionContext(self._graph, self._profile, is_static)

    def __del__(self):
        hardware.release("engine", after=["execution context"] * (hardware.alive["engine"] == 1))


class IExecutionContext:
    __slots__ = ("_addresses", "_changes", "_graph", "_has_memory", "_is_warm", "_profile", "_shapes", "profiler")

    def __init__(self, graph, profile, has_memory):
        self._has_memory = has_memory
        hardware.alive["execution context"] += 1
        self._graph, self._profile, self.profiler = graph, profile, None
        self._addresses, self._is_warm, self._changes = {}, False, []
        self._shapes = {name: graph.shapes[name] for name in graph.inputs}

    def set_device_memory(self, memory, size):
        hardware.insist(_SCRATCH_BYTES <= size <= len(hardware.memory[memory]), "too little device memory")
        self._has_memory = True

    def set_input_shape(self, name, shape):
        smallest, _, largest = self._profile.get(name, [self._graph.shapes[name]] * 3)
        if fits := len(shape) == len(largest) and (np.diff([smallest, shape, largest], axis=0) >= 0).all():
            self._shapes = {own: self._shapes[own] for own in self._graph.inputs} | {name: tuple(shape)}
            self._is_warm = False
            self._changes.append("reshaped")
        return hardware.use("set_input_shape") and bool(fits)

    def get_tensor_shape(self, name):
        if name not in self._shapes:
            self._shapes[name] = self._graph.output_shape(name, self._shapes)
        return self._shapes[name]

    def set_tensor_address(self, name, address):
        self._addresses[name] = address
        self._changes.append("bound again")
        return hardware.use("set_tensor_address") and type(address) is int and address in hardware.memory

    def execute_async_v3(self, stream_handle):
        if not hardware.use("execute_async_v3") or (hardware.capture and "capture" in hardware.failing):
            return False
        hardware.insist(not any(-1 in shape for shape in self._shapes.values()), "an input's shape is not set")
        hardware.insist(self._addresses.keys() == self._graph.shapes.keys(), "an address is not set")
        hardware.insist(self._has_memory, "a context without device memory")
        hardware.insist(stream_handle in hardware.streams, "the default stream")
        if self.profiler or not self._is_warm:
            hardware.block("an enqueue that is profiled, or the first at its shapes,")
        self._is_warm = True
        outputs = {name: self._tensor(name) for name in self._graph.shapes}
        feeds = {name: outputs.pop(name) for name in self._graph.inputs}
        run, changes, seen = self._graph.run, self._changes, len(self._changes)

        def execute_async_v3():
            hardware.faults += [f"work of a context that was {change} since" for change in changes[seen:]]
            for tensor, values in zip(outputs.values(), run(list(outputs), feeds), strict=True):
                tensor[...] = values + hardware.score_error

        hardware.submit(stream_handle, execute_async_v3)
        if self.profiler and self.profiler._is_initialized:
            self.profiler.report_layer_time("conv1 + relu", 0.25)
        return True

    def _tensor(self, name):
        shape, memory = self.get_tensor_shape(name), hardware.memory[self._addresses[name]]
        size = self._graph.types[name].itemsize * math.prod(shape)
        hardware.insist(size <= len(memory), f"the buffer of {name} is too small")
        return memory[:size].view(self._graph.types[name]).reshape(shape)

    def __del__(self):
        self._changes.append("destroyed")
        hardware.release("execution context")

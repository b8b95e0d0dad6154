"""Every public name here is held to the real bindings, and slots keep the product from setting any other."""

import enum
import json
import math

import numpy as np
import onnxruntime

from tests.standins.hardware import hardware

__version__ = "10.3.0"


class NetworkDefinitionCreationFlag(enum.IntEnum):
    STRONGLY_TYPED = 1


class MemoryPoolType(enum.IntEnum):
    WORKSPACE = 0


class BuilderFlag(enum.IntEnum):
    TF32 = 6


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

    def set_shape(self, name, smallest, usual, largest):
        hardware.insist(name == "crops" and smallest <= usual <= largest, "a profile that is out of order")
        self._shapes = smallest, usual, largest


class ITimingCache:
    def serialize(self):
        return memoryview(b"timings")


class IBuilderConfig:
    __slots__ = ("_profile", "progress_monitor")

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
        return ICudaEngine(json.loads(shapes), onnxruntime.InferenceSession(model))

    def __del__(self):
        hardware.release("runtime", after=["engine"] * (hardware.alive["runtime"] == 1))


class ICudaEngine:
    __slots__ = ("_profile", "_session", "_shapes", "num_io_tensors")

    def __init__(self, profile, session):
        hardware.alive["engine"] += 1
        self._profile, self._session = profile, session
        self._shapes = {tensor.name: (-1, *tensor.shape[1:]) for tensor in session.get_inputs() + session.get_outputs()}
        self.num_io_tensors = len(self._shapes)

    def get_tensor_name(self, index):
        return list(self._shapes)[index]

    def get_tensor_shape(self, name):
        return self._shapes[name]

    def get_tensor_profile_shape(self, name, profile):
        return [tuple(shape) for shape in self._profile]

    def create_execution_context(self):
        succeeds = hardware.use("create_execution_context")
        return IExecutionContext(self._session, self._shapes, self._profile) if succeeds else None

    def __del__(self):
        hardware.release("engine", after=["execution context"] * (hardware.alive["engine"] == 1))


class IExecutionContext:
    __slots__ = ("_addresses", "_profile", "_session", "_shape", "_shapes", "profiler")

    def __init__(self, session, shapes, profile):
        hardware.alive["execution context"] += 1
        self._session, self._shapes, self._profile = session, shapes, profile
        self._addresses, self._shape, self.profiler = {}, None, None

    def set_input_shape(self, name, shape):
        smallest, _, largest = self._profile
        fits = smallest[0] <= shape[0] <= largest[0] and list(shape[1:]) == largest[1:]
        self._shape = tuple(shape) if fits else None
        return hardware.use("set_input_shape") and fits

    def set_tensor_address(self, name, address):
        self._addresses[name] = address
        return hardware.use("set_tensor_address") and type(address) is int and address in hardware.memory

    def execute_async_v3(self, stream_handle):
        if not hardware.use("execute_async_v3"):
            return False
        hardware.insist(self._shape, "the input's shape is not set")
        hardware.insist(self._addresses.keys() == self._shapes.keys(), "an address is not set")
        hardware.insist(stream_handle in hardware.streams, "the default stream")
        tensors = {name: self._tensor(name) for name in self._shapes}
        crops, session = tensors.pop("crops"), self._session

        def compute():
            for tensor, values in zip(tensors.values(), session.run(list(tensors), {"crops": crops}), strict=True):
                tensor[...] = values + hardware.score_error

        hardware.streams[stream_handle].append(compute)
        if self.profiler and self.profiler._is_initialized:
            self.profiler.report_layer_time("conv1 + relu", 0.25)
        return True

    def _tensor(self, name):
        shape, memory = (self._shape[0], *self._shapes[name][1:]), hardware.memory[self._addresses[name]]
        hardware.insist(4 * math.prod(shape) <= len(memory), f"the buffer of {name} is too small")
        return memory[: 4 * math.prod(shape)].view(np.float32).reshape(shape)

    def __del__(self):
        hardware.release("execution context")

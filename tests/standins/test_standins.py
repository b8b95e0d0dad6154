"""The stand-ins fail where hardware does, and have no name that the real packages lack."""

import importlib.util
import inspect
import operator
import os
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
import pytest

from edgecaps.deploy.doctor.smoke_model import smoke_test_model
from edgecaps_export.builder import BuildOptions, build_engine
from edgecaps_runtime.inference.tensorrt.engine import Engine
from edgecaps_runtime.inference.tensorrt.nvidia import TensorRT, the_gpu
from tests.helpers import from_setup, need
from tests.standins import tensorrt
from tests.standins.cuda.bindings import driver as graphs
from tests.standins.hardware import Fault
from tests.standins.pycuda import driver

MODE = graphs.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL


def faults(action, fault):
    with pytest.raises(Fault, match=fault):
        action()


class Rig:
    """An engine driven by hand, with buffers for a batch of two."""

    def __init__(self):
        onnx.save(smoke_test_model(), "smoke.onnx")
        build_engine(Path("smoke.onnx"), Path("smoke.engine"), BuildOptions())
        self.runtime = tensorrt.Runtime(TensorRT.find().logger([]))
        self.engine = self.runtime.deserialize_cuda_engine(Path("smoke.engine").read_bytes())
        self.context, self.stream = self.engine.create_execution_context(), driver.Stream()
        self.crops, self.scores = (driver.pagelocked_empty(shape, np.float32) for shape in ((2, 3, 8, 8), (2, 4)))
        self.device = {"crops": driver.mem_alloc(self.crops.nbytes), "scores": driver.mem_alloc(self.scores.nbytes)}
        self.crops[...] = 0

    def bind(self, batch):
        assert self.context.set_input_shape("crops", (batch, 3, 8, 8))
        assert all(self.context.set_tensor_address(name, int(memory)) for name, memory in self.device.items())

    def enqueue(self):
        driver.memcpy_htod_async(self.device["crops"], self.crops, self.stream)
        self.context.execute_async_v3(self.stream.handle)
        driver.memcpy_dtoh_async(self.scores, self.device["scores"], self.stream)


@pytest.fixture
def rig(fake_gpu):
    with the_gpu().current():
        made = Rig()
        yield made
        vars(made).clear()
    fake_gpu.__init__()


def test_copies_and_enqueues_are_strict(fake_gpu, rig):
    crops, stream = rig.device["crops"], rig.stream
    faults(lambda: driver.memcpy_htod_async(crops, np.zeros(1, np.float32), stream), "not page-locked")
    faults(lambda: driver.memcpy_htod_async(rig.device["scores"], rig.crops, stream), "past the end")
    faults(rig.enqueue, "shape is not set")
    rig.context.set_input_shape("crops", (3, 3, 8, 8))
    faults(rig.enqueue, "address is not set")
    rig.bind(3)
    faults(rig.enqueue, "too small")
    rig.bind(2)
    rig.enqueue()
    assert np.isnan(rig.scores).all()
    stream.synchronize()
    assert np.isfinite(rig.scores).all()
    rig.runtime = None
    assert fake_gpu.faults[-1] == "runtime destroyed before ['engine']"


def test_a_call_needs_a_current_context(fake_gpu):
    faults(lambda: driver.mem_alloc(4), "no current context")
    fake_gpu.faults.clear()


def test_nothing_may_allocate_or_wait_during_a_capture(rig):
    rig.bind(2)
    graphs.cuStreamBeginCapture(rig.stream.handle, MODE)
    for action in (
        lambda: driver.mem_alloc(4),
        lambda: driver.pagelocked_empty(4, np.uint8),
        rig.device["crops"].free,
        rig.stream.synchronize,
        rig.engine.create_execution_context,
        rig.enqueue,  # the first at its shapes
    ):
        faults(action, "during a capture")


def test_a_capture_runs_nothing_and_a_replay_keeps_its_addresses_and_shapes(fake_gpu, rig):
    rig.bind(2)
    rig.enqueue()
    rig.stream.synchronize()
    of_black, rig.crops[...] = rig.scores.copy(), 1
    graphs.cuStreamBeginCapture(rig.stream.handle, MODE)
    rig.enqueue()
    _, executable = graphs.cuGraphInstantiate(graphs.cuStreamEndCapture(rig.stream.handle)[1], 0)
    rig.stream.synchronize()
    assert np.array_equal(rig.scores, of_black)

    captured, rig.device = rig.device, {name: driver.mem_alloc(999) for name in rig.device}
    rig.bind(1)
    graphs.cuGraphLaunch(executable, rig.stream.handle)
    rig.stream.synchronize()
    assert (rig.scores != of_black).all()
    assert all((fake_gpu.memory[int(memory)] == 255).all() for memory in rig.device.values())
    assert "work of a context that was reshaped since" in fake_gpu.faults  # which TensorRT leaves undefined
    captured["crops"].free()
    graphs.cuGraphLaunch(executable, rig.stream.handle)
    faults(rig.stream.synchronize, "freed")


def public_names(module, owner=None, prefix=""):
    for name in getattr(owner, "__members__", None) or vars(owner or module):
        member = getattr(owner or module, name)
        is_own = getattr(member, "__module__", None) == module.__name__ and not inspect.ismodule(member)
        if not name.startswith("_") and (owner or is_own) and name != "hardware":
            yield prefix + name
            if is_own and isinstance(member, type):
                yield from public_names(module, member, f"{prefix}{name}.")


@pytest.mark.full
@pytest.mark.parametrize("version", ["10.3", "11.4"])
def test_every_name_of_tensorrt_is_in_the_real_bindings(version):
    """The product runs wholly on the stand-in in these tests, so it uses no name that the stand-in lacks."""
    folder, names = Path(from_setup("EDGECAPS_TEST_TENSORRT_BINDINGS")), list(public_names(tensorrt))
    script = "import operator, sys, tensorrt_bindings as t; operator.attrgetter(*sys.argv[1:])(t); print(t.__version__)"
    environment = os.environ | {"LD_LIBRARY_PATH": str(folder / "lib"), "PYTHONPATH": str(folder / version)}
    checked = subprocess.run([sys.executable, "-c", script, *names], env=environment, capture_output=True, text=True)
    assert {"IExecutionContext.get_tensor_shape", "nptype", "ILogger.Severity.ERROR"} < set(names)
    assert checked.stdout.startswith(version), checked.stderr


def test_every_name_that_only_tensorrt_rtx_has_is_in_its_bindings():
    need(importlib.util.find_spec("tensorrt_rtx"), "tensorrt-rtx")
    real, made = importlib.import_module("tensorrt_rtx"), mock.MagicMock()
    engine = mock.create_autospec(real.ICudaEngine, instance=True, spec_set=True)
    engine.num_io_tensors, engine.device_memory_size_v2 = 0, 1
    engine.create_runtime_config.return_value = config = mock.create_autospec(real.IRuntimeConfig, spec_set=True)
    engine.create_execution_context.return_value = mock.create_autospec(real.IExecutionContext, spec_set=True)
    made.deserialize_cuda_engine.return_value = engine
    with mock.patch.object(real, "Runtime", return_value=made):
        Engine(Path("e"), TensorRT.find("TensorRT-RTX"), mock.MagicMock(), holds_inputs=False).load(b"")
    assert config.dynamic_shapes_kernel_specialization_strategy.name == "EAGER"
    engine.create_execution_context.assert_called_once_with(config)


def test_every_name_parameter_and_number_of_cuda_bindings_is_the_real_one():
    need(importlib.util.find_spec("cuda"), "cuda-bindings")
    real, names = importlib.import_module("cuda.bindings.driver"), list(public_names(graphs))
    assert {"cuGraphLaunch", "CUresult.CUDA_SUCCESS"} < set(names)
    for name in names:
        ours, theirs = (operator.attrgetter(name)(module) for module in (graphs, real))
        if inspect.isfunction(ours):
            declared = re.findall(r"(\w+)(?:: \w+)?[,)]", theirs.__doc__.partition("\n")[0])
            assert list(inspect.signature(ours).parameters) == declared
        elif isinstance(ours, int):
            assert (ours.name, int(ours)) == (theirs.name, int(theirs))

"""Building an engine, strongly typed: one path for TensorRT 10, 11 and RTX, with the precision in the graph."""

import logging
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from edgecaps_export.gate import NUMBERS_TOLERANCE
from edgecaps_export.graphs import info_of, load_graph, on_cpu, probe_crops, shape_of
from edgecaps_export.portability import check_portable
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference.engine_file import EngineRecord, record_path, write_engine
from edgecaps_runtime.inference.metadata import INPUT
from edgecaps_runtime.inference.nvidia import TensorRT, gpu_name
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.inference.tensorrt_engine import TensorRTBackend
from edgecaps_runtime.system.files import check_writable, safe_name, sha256, write_bytes
from edgecaps_runtime.system.machine import cache_folder
from edgecaps_runtime.types import Array

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BuildOptions:
    max_batch: int = 64
    workspace_mb: int = 256
    on_phase: Callable[[str], None] = lambda phase: None

    @property
    def batches(self) -> tuple[int, int, int]:
        """The smallest, the usual and the largest."""
        return 1, min(8, self.max_batch), self.max_batch


def build_engine(source: Path, target: Path, options: BuildOptions, crops: Array | None = None) -> EngineRecord:
    """Build `source` into `target`. With a GPU, the engine is also run on `crops` and held to the ONNX file."""
    library, model = TensorRT.find(), load_graph(source)
    if not library.is_supported:
        raise UserError(
            f"edgecaps builds and runs engines on TensorRT 10 and later (JetPack 6.1), and this is {library.version}. "
            f"To build one for your own code, run:\n{trtexec_command(model, source, target, options)}"
        )
    check_writable(target)
    check_portable(model)
    gpu = gpu_name()
    plan = _build(library, model, options, gpu)
    hashes = sha256(source.read_bytes()), sha256(plan)
    record = EngineRecord(info_of(model), *hashes, library.builder, library.version, gpu, options.max_batch)
    write_engine(target, plan, record)
    if gpu is None:
        log.warning("The engine was built but not run: there is no GPU here, or no pycuda to reach it.")
        return record
    try:
        _check_against(model, target, probe_crops(shape_of(model)) if crops is None else crops)
    except BaseException:
        target.unlink()
        record_path(target).unlink()
        raise
    return record


def trtexec_command(model: onnx.ModelProto, source: Path, target: Path, options: BuildOptions) -> str:
    """The same build on TensorRT 8, whose networks are weakly typed and need flags."""
    sides = "x".join(map(str, shape_of(model)))
    words = ["/usr/src/tensorrt/bin/trtexec", f"--onnx={source}", f"--saveEngine={target}"]
    for kind, batch in zip(("min", "opt", "max"), options.batches, strict=True):
        words.append(f"--{kind}Shapes={INPUT}:{batch}x{sides}")
    precision = info_of(model).precision
    if precision == "fp16":
        halves = {tensor.name for tensor in model.graph.initializer if tensor.data_type == onnx.TensorProto.FLOAT16}
        layers = "".join(f",{node.name}:fp16" for node in model.graph.node if halves.intersection(node.input))
        words += ["--fp16", "--precisionConstraints=obey", f"--layerPrecisions=*:fp32{layers}"]
    return shlex.join(words + ["--int8"] * (precision == "int8"))


def _build(library: TensorRT, model: onnx.ModelProto, options: BuildOptions, gpu: str | None) -> bytes:
    trt = library.module
    messages: list[str] = []

    def check(succeeded: bool, action: str, advice: str = "See: edgecaps doctor") -> None:
        if not succeeded:
            reasons = [line for line in messages if gpu or "CUDA" not in line] or messages  # GPU-less noise
            raise UserError(
                f"{library.builder} could not {action}: {'; '.join(reasons) or 'no reason given'}\n{advice}"
            )

    logger = library.logger(messages)
    try:
        builder = trt.Builder(logger)
    except TypeError:  # how the bindings report that CUDA did not start
        builder = None
    check(builder is not None, "start", "It needs an NVIDIA GPU and its driver. See: edgecaps doctor")
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    check(network is not None, "make a network")
    parser = trt.OnnxParser(network, logger)
    parsed = parser.parse(model.SerializeToString())
    messages += [parser.get_error(index).desc() for index in range(parser.num_errors)]
    check(parsed, "read the model", "Export it again from its run folder.")

    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, options.workspace_mb * 2**20)
    config.clear_flag(trt.BuilderFlag.TF32)  # what the graph keeps in FP32 must get all of FP32
    monitor = config.progress_monitor = _monitor(trt, options.on_phase)
    profile = builder.create_optimization_profile()
    profile.set_shape(INPUT, *((batch, *shape_of(model)) for batch in options.batches))
    check(config.add_optimization_profile(profile) >= 0, "take the range of batches")
    timings = cache_folder() / "timing" / safe_name(f"{library.version} {gpu}")
    cache = _attach_timing_cache(config, timings) if library.builder == "TensorRT" else None  # RTX times nothing

    plan = builder.build_serialized_network(network, config)
    check(plan is not None, "build the engine", "Try a larger --workspace-mb or a smaller --max-batch.")
    if cache is not None:
        with suppress(OSError):  # it only saves time
            write_bytes(timings, bytes(config.get_timing_cache().serialize()))
    del monitor  # TensorRT holds no reference to it, so it had to live until here
    return bytes(plan)


def _attach_timing_cache(config: Any, path: Path) -> Any:
    for content in path.read_bytes() if path.exists() else b"", b"":  # a damaged or foreign one is refused
        cache = config.create_timing_cache(content)
        if cache is not None and config.set_timing_cache(cache, False):
            return cache
    return None


def _monitor(trt: Any, on_phase: Callable[[str], None]) -> Any:
    class Monitor(trt.IProgressMonitor):  # type: ignore[misc]
        def __init__(self) -> None:
            trt.IProgressMonitor.__init__(self)

        def phase_start(self, phase: str, parent: str | None, steps: int) -> None:
            on_phase(phase)

        def step_complete(self, phase: str, step: int) -> bool:
            return True  # go on

        def phase_finish(self, phase: str) -> None:
            return None

    return Monitor()


def _check_against(model: onnx.ModelProto, engine: Path, crops: Array) -> None:
    with Recognizer(TensorRTBackend(engine)) as recognizer:
        error = float(np.abs(recognizer.scores(crops) - on_cpu(model).scores(crops)).mean())
    if not error <= NUMBERS_TOLERANCE[recognizer.info.precision]:
        raise UserError(
            f"The engine's scores differ from the ONNX file's by {error:.2g} on average, so it was discarded. "
            "Try another --precision, and see: edgecaps doctor"
        )
    log.info("The engine agrees with the ONNX file: its scores differ by %.1e on average.", error)

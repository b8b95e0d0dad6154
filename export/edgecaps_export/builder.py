"""The engine builder. The graph sets the precision (strong typing), so one path serves TensorRT 10, 11 and RTX."""

import logging
import shlex
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from edgecaps_export.build_progress import progress_monitor
from edgecaps_export.engine_check import check_engine
from edgecaps_export.gpu_detector import for_gpu
from edgecaps_export.graphs import inputs_of, metadata_of, precision_of, read_graph
from edgecaps_export.portability import check_portable
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference import Tensors, noise
from edgecaps_runtime.inference.metadata import DETECTOR_KEY, METADATA_KEY
from edgecaps_runtime.inference.tensorrt.engine_file import EngineRecord, record_path, write_engine
from edgecaps_runtime.inference.tensorrt.nvidia import TensorRT, gpu_if_any
from edgecaps_runtime.system.files import check_writable, safe_name, sha256, write_bytes
from edgecaps_runtime.system.machine import cache_folder

log = logging.getLogger(__name__)

Sides = tuple[int, ...]
Ranges = Mapping[str, tuple[Sides, Sides, Sides]]  # each input's smallest, usual and largest shape


@dataclass(frozen=True)
class BuildOptions:
    max_batch: int = 64
    workspace_mb: int = 1024
    on_phase: Callable[[str], None] = lambda phase: None
    ranges: Ranges = field(default_factory=dict)  # for the inputs with a dynamic dimension other than the batch


def build_engine(source: Path, target: Path, options: BuildOptions, samples: Tensors | None = None) -> EngineRecord:
    """Builds an engine from any ONNX file. A GPU also checks its outputs, on `samples` or on noise."""
    library = TensorRT.find()
    model = read_graph(source)
    metadata = metadata_of(model)
    ranges = _ranges(model, options, source)
    if not library.is_supported:
        raise UserError(
            f"edgecaps builds and runs engines on TensorRT 10 and later (JetPack 6.1), and this is {library.version}. "
            f"To build one for your own code, run:\n{_trtexec_command(model, source, target, ranges)}"
        )
    check_writable(target)
    if METADATA_KEY in metadata or DETECTOR_KEY in metadata:
        check_portable(model)
    if DETECTOR_KEY in metadata:
        model = for_gpu(model, source)
    gpu = gpu_if_any()
    gpu_name = gpu.name if gpu else None
    with gpu.current() if gpu else nullcontext():
        plan = _build(library, model, ranges, options, gpu_name)
    onnx_hash = sha256(source.read_bytes())
    record = EngineRecord(
        metadata, onnx_hash, sha256(plan), library.builder, library.version, gpu_name, options.max_batch
    )
    write_engine(target, plan, record)
    if gpu is None:
        log.warning("The engine was built but not run: there is no GPU here, or no pycuda to reach it.")
        return record
    try:
        check_engine(target, model, samples or _noise(model, ranges), is_batch=samples is not None)
    except BaseException:
        target.unlink()
        record_path(target).unlink()
        raise
    return record


def _trtexec_command(model: onnx.ModelProto, source: Path, target: Path, ranges: Ranges) -> str:
    """Returns a trtexec command for the same build on TensorRT 8, whose weakly typed networks need precision flags."""
    words = ["/usr/src/tensorrt/bin/trtexec", f"--onnx={source}", f"--saveEngine={target}"]
    if ranges:
        for position, kind in enumerate(["min", "opt", "max"]):
            sizes = [f"{name}:{'x'.join(map(str, shapes[position]))}" for name, shapes in ranges.items()]
            words.append(f"--{kind}Shapes={','.join(sizes)}")
    precision = precision_of(model)
    if precision == "fp16":
        halves = {tensor.name for tensor in model.graph.initializer if tensor.data_type == onnx.TensorProto.FLOAT16}
        layers = "".join(f",{node.name}:fp16" for node in model.graph.node if halves.intersection(node.input))
        words += ["--fp16", "--precisionConstraints=obey", f"--layerPrecisions=*:fp32{layers}"]
    if precision == "int8":
        words.append("--int8")
    return shlex.join(words)


def _ranges(model: onnx.ModelProto, options: BuildOptions, source: Path) -> Ranges:
    """Returns the range of shapes for every input that has a dynamic dimension."""
    ranges = dict(options.ranges)
    for name, (_, shape) in inputs_of(model).items():
        if name in ranges or -1 not in shape:
            continue
        sides = shape[1:]
        if -1 in sides:
            raise UserError(f"An engine needs a size for {name}, an input of {source}. Export it with a fixed size.")
        ranges[name] = (1, *sides), (min(8, options.max_batch), *sides), (options.max_batch, *sides)
    return ranges


def _noise(model: onnx.ModelProto, ranges: Ranges) -> Tensors:
    rng = np.random.default_rng(0)
    feeds = {}
    for name, (dtype, shape) in inputs_of(model).items():
        usual_shape = ranges[name][1] if name in ranges else shape
        feeds[name] = noise(usual_shape, dtype, rng)
    return feeds


def _build(library: TensorRT, model: onnx.ModelProto, ranges: Ranges, options: BuildOptions, gpu: str | None) -> bytes:
    trt = library.module
    messages: list[str] = []

    def check(succeeded: bool, action: str, advice: str = "See: edgecaps doctor") -> None:
        if not succeeded:
            # Without a GPU, messages about CUDA are expected and would hide the real reason.
            reasons = [line for line in messages if gpu or "CUDA" not in line] or messages
            reason = "; ".join(reasons) or "no reason given"
            raise UserError(f"{library.builder} could not {action}: {reason}\n{advice}")

    logger = library.logger(messages)
    try:
        builder = trt.Builder(logger)
    except TypeError:  # The bindings raise this when CUDA fails to start.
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
    config.clear_flag(trt.BuilderFlag.TF32)  # The layers that the graph keeps in FP32 need its full precision.
    # TensorRT-RTX could otherwise allocate memory during inference, which a CUDA graph cannot capture.
    if library.builder == "TensorRT-RTX":
        config.set_flag(trt.BuilderFlag.REQUIRE_USER_ALLOCATION)
    if ranges:
        profile = builder.create_optimization_profile()
        for name, shapes in ranges.items():
            profile.set_shape(name, *shapes)
        check(config.add_optimization_profile(profile) >= 0, "take the range of shapes")
    timings = cache_folder() / "timing" / safe_name(f"{library.version} {gpu}")
    # TensorRT-RTX does not time its kernels, so it needs no timing cache.
    cache = _attach_timing_cache(config, timings) if library.builder == "TensorRT" else None

    with progress_monitor(trt, options.on_phase) as monitor:
        config.progress_monitor = monitor
        plan = builder.build_serialized_network(network, config)
    check(plan is not None, "build the engine", "Try a larger --workspace-mb or a smaller --max-batch.")
    if cache is not None:
        with suppress(OSError):  # The cache only speeds up later builds.
            write_bytes(timings, bytes(config.get_timing_cache().serialize()))
    return bytes(plan)


def _attach_timing_cache(config: Any, path: Path) -> Any:
    stored = path.read_bytes() if path.exists() else b""
    for content in stored, b"":  # TensorRT refuses a cache that is damaged or from another setup.
        cache = config.create_timing_cache(content)
        if cache is not None and config.set_timing_cache(cache, False):
            return cache
    return None

"""The GPU tests, and the GPU's tables for docs/performance.md. Needs an NVIDIA GPU with TensorRT, and `pytest`."""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import edgecaps
from benchmarks.tables import print_table
from benchmarks.timing import side_by_side
from edgecaps.commands.process import prepare_opencv
from edgecaps.commands.run import run_live
from edgecaps.deploy.exported import Exported
from edgecaps.options.cameras import RunOptions
from edgecaps_runtime.inference import noise
from edgecaps_runtime.inference.metadata import INPUT
from edgecaps_runtime.inference.onnx_runtime import OnnxRuntimeSession, load_onnxruntime
from edgecaps_runtime.inference.tensorrt.nvidia import TensorRT, the_gpu
from edgecaps_runtime.inference.tensorrt.session import TensorRTSession
from edgecaps_runtime.profiling.latency import measure
from edgecaps_runtime.system.board import power_mode

ROOT = Path(__file__).parents[1]
GPU_TESTS = ["tests/runtime/inference", "tests/deploy/test_doctor.py", "tests/export/test_engines.py"]
CUDA_TRAINING_TESTS = ["tests/commands/test_train.py", "tests/commands/test_train_detector.py", "tests/training"]
PRECISIONS, BATCHES = ("fp32", "fp16", "int8"), (1, 8, 32)
MAX_OVER_TRTEXEC, MIN_GRAPH_SPEEDUP = 1.1, 2.0


def main(
    run: Annotated[
        Path | None, typer.Option(help="The run folder to measure. Default: a model is trained on --data.")
    ] = None,
    data: Annotated[str, typer.Option(help="The data set on which training is timed.")] = "digits",
    video: Annotated[Path, typer.Option(help="The video on which the whole pipeline is timed.")] = ROOT
    / "tests/sky/ir_bird_007.mp4",
    seconds: Annotated[float, typer.Option(help="How many seconds to measure each latency for.")] = 2.0,
    tests: Annotated[bool, typer.Option(help="Run the GPU tests first.")] = True,
) -> None:
    try:
        title = f"{the_gpu().name}, {(library := TensorRT.find()).builder} {library.version}"
        load_onnxruntime()
        if not (run or find_spec("torch")):
            raise edgecaps.UserError("There is no torch to train with. Copy a run folder here, and give it as --run.")
    except edgecaps.UserError as error:
        sys.exit(f"Nothing was measured. {error}")
    title += f", power mode {mode}" if (mode := power_mode()) else ""
    chosen = GPU_TESTS + CUDA_TRAINING_TESTS * bool(find_spec("torch"))
    failed = tests and subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "gpu", *chosen], cwd=ROOT).returncode
    prepare_opencv()
    with tempfile.TemporaryDirectory() as folder:
        epochs = list(training(data, Path(folder))) if find_spec("torch") else []
        own = shutil.copytree(run, Path(folder, "copy")) if run else Path(folder, "cpu")
        models = {name: edgecaps.export(own / "model.onnx", precision=name, trt=True) for name in PRECISIONS}
        rows = [row for name, made in models.items() for row in latencies(name, made, seconds)]
        print_table(f"Median ms on {title}", list(rows[0]), [map(_cell, row.values()) for row in rows])
        print_table(f"The loop on {video.name}", ["model", "frames a second"], loops(models, video))
    if epochs:
        print_table(f"Training on {data}", ["device", "seconds an epoch"], epochs)
    print("", *goals(rows), "The GPU tests FAILED." if failed else "The GPU tests passed." * tests, sep="\n")
    raise typer.Exit(int(bool(failed)))


def training(data: str, work: Path) -> Iterator[list[str]]:
    import torch

    for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
        history = edgecaps.train(data, out=work / device, epochs=4, device=device).folder / "history.json"
        # The first epoch is left out because it loads the kernels.
        later = json.loads(history.read_text())["epochs"][1:]
        yield [device, f"{statistics.median(epoch['seconds'] for epoch in later):.2f}"]


def latencies(precision: str, made: Exported, seconds: float) -> Iterator[dict[str, object]]:
    """Yields a row of timings for each batch size.

    A "latency" is measured between CUDA events, as trtexec measures it. A "call" is the time that a caller waits, which
    includes the launch.
    """
    with ExitStack() as stack:
        graphs, plain = (stack.enter_context(closing(TensorRTSession(made.engine, graphs=on))) for on in (True, False))
        cpu = OnnxRuntimeSession(made.model.read_bytes(), made.model)
        for batch in BATCHES:
            dtype, shape = graphs.inputs[INPUT]
            feeds = {INPUT: noise((batch, *shape[1:]), dtype, np.random.default_rng(0))}
            contenders: list[Callable[[], object]] = [partial(session.run, feeds) for session in (graphs, plain, cpu)]
            calls = [1000 * time for time in side_by_side(*contenders, rounds=max(int(100 * seconds), 3))]
            events = [measure(session, batch, seconds)["latency_ms"]["median"] for session in (graphs, plain)]
            has_graphs = graphs.graph_failure is None
            yield {
                "precision": precision,
                "batch": batch,
                "latency, graph": events[0] if has_graphs else None,
                "latency, plain": events[1],
                "trtexec": trtexec(made.engine, feeds[INPUT].shape, seconds),
                "call, graph": calls[0] if has_graphs else None,
                "call, plain": calls[1],
                "onnxruntime, CPU": calls[2],
            }


def trtexec(engine: Path, shape: tuple[int, ...], seconds: float) -> float | None:
    """Returns trtexec's median latency on the same engine, with data transfers and a CUDA graph."""
    library = TensorRT.find()
    program = shutil.which("trtexec") or shutil.which("/usr/src/tensorrt/bin/trtexec")
    if not program or library.builder != "TensorRT":
        return None
    times = engine.with_suffix(".times.json")
    command = [program, f"--loadEngine={engine}", f"--shapes={INPUT}:{'x'.join(map(str, shape))}"]
    command += [f"--duration={max(round(seconds), 1)}", f"--exportTimes={times}"]
    command.append("--useCudaGraph" if library.version.startswith("10.") else "--includeDataTransfers")
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        print(f"trtexec failed: {done.stderr[-500:]}", file=sys.stderr)
        return None
    return statistics.median(query["latencyMs"] for query in json.loads(times.read_text()))


def loops(models: dict[str, Exported], video: Path) -> Iterator[list[object]]:
    contenders = {f"{name} engine": (made.engine, "tensorrt") for name, made in models.items()}
    for name, (model, backend) in (contenders | {"fp32 on onnxruntime": (models["fp32"].model, "onnxruntime")}).items():
        yield [name, run_live(RunOptions.parse(model=model, source=video, backend=backend, json=True))["fps"]]


def goals(rows: list[dict]) -> Iterator[str]:
    overs = [row["latency, graph"] / row["trtexec"] for row in rows if row["latency, graph"] and row["trtexec"]]
    gains = [row["call, plain"] / row["call, graph"] for row in rows if row["batch"] == 8 and row["call, graph"]]
    over, gain = max(overs, default=None), min(gains, default=None)
    yield f"Within {MAX_OVER_TRTEXEC} times trtexec's latency: {_verdict(over, over and over <= MAX_OVER_TRTEXEC)}"
    is_met = gain and gain >= MIN_GRAPH_SPEEDUP
    yield f"Graphs {MIN_GRAPH_SPEEDUP:g} times as fast as plain enqueues at batch 8: {_verdict(gain, is_met)}"


def _verdict(worst: float | None, is_met: object) -> str:
    return "not measured" if worst is None else f"{'met' if is_met else 'MISSED'}, at worst {worst:.2f}"


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


if __name__ == "__main__":
    typer.run(main)

"""`edgecaps profile`: times each model alone, and the loop of `run` with it."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import astuple
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import psutil
from pydantic import Field

from edgecaps.commands.printing import print_json, print_table
from edgecaps.commands.process import prepare_opencv
from edgecaps.inference.recognizer import Recognizer
from edgecaps.inference.session import open_session
from edgecaps.live.models import Models
from edgecaps.options.base import File, Flag, Report, Several
from edgecaps.options.cameras import MaxFrames, PipelineOptions, RunOptions
from edgecaps.progress import spinner
from edgecaps.protected import check_report
from edgecaps.run_folder.search import model_files, newest_run
from edgecaps_export.detector import USUAL_INPUT, frame_ranges
from edgecaps_runtime.detectors.learned.model import MAPS, DetectorInfo
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference.metadata import DETECTOR_KEY
from edgecaps_runtime.profiling import tegrastats
from edgecaps_runtime.profiling.capacity import capacity
from edgecaps_runtime.profiling.latency import measure, summarize
from edgecaps_runtime.profiling.stats import KEPT_FRAMES
from edgecaps_runtime.result import Result
from edgecaps_runtime.system import board
from edgecaps_runtime.system.machine import usable_cores
from edgecaps_runtime.types import Size

WARM_UP_FRAMES = 10
FRAMES_AS_ON_GPU = 60
_TIMES = ("min", "median", "p90", "p95", "p99")
_PHASES = {"h2d": "H2D latency", "compute": "GPU compute time", "d2h": "D2H latency", "enqueue": "enqueue time"}
MAX_LAYERS_SHOWN = 15

_BatchSize = Annotated[int, Field(ge=1, le=65536)]


class ProfileOptions(PipelineOptions):
    model: File | None = None  # Only a config sets this. The command line fills `models`.
    models: Annotated[
        Several[File],
        Flag("The run folders, .onnx or .engine files to time. Default: the newest run.", "MODEL...", argument=True),
    ] = []
    batch: Annotated[Several[_BatchSize], Flag("A batch size to time. Repeat it for several.")] = [1, 8, 32]
    seconds: Annotated[float, Field(ge=0, le=3600), Flag("How long to time each model at each batch size.")] = 1.0
    layers: Annotated[bool, Flag("Also measure the time of each layer.")] = False
    max_frames: MaxFrames = 600
    budget_ms: Annotated[
        float | None,
        Field(ge=0),
        Flag(
            "Exit with an error if a 99th-percentile latency is over this many milliseconds. With a source, the "
            "limit is for the whole pipeline. Otherwise it is for each model and batch size."
        ),
    ] = None
    report: Report = None


def _profile(options: ProfileOptions) -> dict[str, Any]:
    check_report(options.report)
    given = options.models or [options.model or newest_run().path]
    files = [model_files(model) for model in given]
    recognizer_files = [recognizer for recognizer, _ in files if recognizer]
    detector_files = dict.fromkeys(detector for _, detector in files if detector)
    time_model = _profile_model if len(recognizer_files) == 1 else _profile_in_subprocess
    with tegrastats.recording() as telemetry:
        rows = [row for file in recognizer_files for row in time_model(file, options)]
        detectors = [_profile_detector(file, options) for file in detector_files]
        loops = [_profile_loop(model, options) for model in given] if options.source or options.cameras else []
    figures = {
        "machine": {"name": board.board_name(), "cores": usable_cores(), "power_mode": board.power_mode()},
        "results": rows,
        "fastest": [_fastest(rows, batch) for batch in options.batch] if rows else [],
        "detectors": detectors,
        "loops": loops,
        "telemetry": telemetry or None,
    }
    if options.report:
        from edgecaps.reports.latency import write_latency_report

        write_latency_report(options.report, figures)
    return figures


def _fastest(rows: list[dict[str, Any]], batch: int) -> dict[str, Any]:
    best = min((row for row in rows if row["batch"] == batch), key=lambda row: row["latency_ms"]["median"])
    return {"batch": batch, "model": best["model"], "backend": best["backend"]}


def _check_budget(figures: dict[str, Any], budget_ms: float) -> None:
    if figures["loops"]:  # A frame's age runs from its capture until its result is ready.
        p99s = {f"the loop with {loop['model']}": loop["age_ms"]["p99"] for loop in figures["loops"]}
    else:
        rows = figures["results"] or figures["detectors"]
        p99s = {f"{row['model']} at batch {row['batch']}": row["latency_ms"]["p99"] for row in rows}
    if over := [f"{name} ({p99:.3g} ms)" for name, p99 in p99s.items() if p99 > budget_ms]:
        raise UserError(f"p99 is over the budget of {budget_ms:g} ms for {', '.join(over)}.")


def _profile_in_subprocess(model: Path, options: ProfileOptions) -> list[dict[str, Any]]:
    """In a new process, other models do not affect this one's memory or load time."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_profile_model, model, options).result()


def _profile_model(model: Path, options: ProfileOptions) -> list[dict[str, Any]]:
    rows = []
    start = time.perf_counter()
    with Recognizer(model, options.backend) as recognizer:
        load_ms = 1000 * (time.perf_counter() - start)
        about = {"model": str(model), "precision": recognizer.info.precision, "backend": recognizer.backend.name}
        for batch in options.batch:
            with spinner(f"Timing {model} at batch {batch}"):
                timing = measure(recognizer.backend, batch, options.seconds, layers=options.layers)
            rows.append(about | timing | {"load_ms": load_ms, "memory_mb": psutil.Process().memory_info().rss / 2**20})
    return rows


def _profile_detector(path: Path, options: ProfileOptions) -> dict[str, Any]:
    """Times a whole frame and its pyramid, as a GPU does. A CPU does only parts, which `_profile_loop` times."""
    session = open_session(path, options.backend, before_build=lambda model: frame_ranges(model, path), as_on_gpu=True)
    height, width = USUAL_INPUT
    with closing(session), spinner(f"Timing {path}"):
        about = {"model": str(path), "precision": DetectorInfo.of(session.metadata, path).precision}
        timing = measure(session, 1, options.seconds, layers=options.layers, sides=(height, width, 3))
    timing["frames_per_second"] = timing.pop("crops_per_second")
    return about | {"backend": session.name, "size": str(Size(width, height))} | timing


def _profile_loop(model: Path, options: ProfileOptions) -> dict[str, Any]:
    with Models.of(model, options.backend) as models:
        figures = _timed_loop(model, models, options, options.max_frames)
        has_cpu_graph = any(DETECTOR_KEY in one.metadata and MAPS in one.outputs for one in models.sessions)
    # A CPU runs a learnt detector on parts of each frame. So a second, shorter loop runs the graph that is meant for
    # GPUs, to measure the time outside the networks and the bytes that would go to and from a GPU.
    if has_cpu_graph:
        frames = min(options.max_frames or FRAMES_AS_ON_GPU, FRAMES_AS_ON_GPU)
        with Models.of(model, options.backend, as_on_gpu=True) as models:
            as_on_gpu = _timed_loop(model, models, options, frames)
        figures |= {key: as_on_gpu[key] for key in ("host_ms", "bytes_up", "bytes_down")}
    return figures


class _TrafficLog:
    """A sink that notes after each frame all sessions' seconds, bytes up and bytes down so far, and processor time."""

    def __init__(self, models: Models) -> None:
        self.totals = [np.zeros(3)]
        self.processor_seconds = [time.process_time()]
        self.fps = 0.0
        self._models = models

    def write(self, result: Result) -> None:
        if not result.closing:
            self.totals.append(np.reshape([astuple(one.traffic) for one in self._models.sessions], (-1, 3)).sum(axis=0))
            self.processor_seconds.append(time.process_time())
            self.fps = max(self.fps, result.frame.fps)

    def close(self) -> None:
        pass


def _timed_loop(model: Path, models: Models, options: ProfileOptions, frames: int | None) -> dict[str, Any]:
    from edgecaps.live.running import build_runner, watch  # needs OpenCV

    traffic = _TrafficLog(models)
    with spinner(f"Running the loop with {model}"):
        runner = build_runner(options, models, dated=False)
        stats = watch(runner, RunOptions.parse(events=os.devnull), [traffic], frames)
    if not stats.frames:
        raise UserError("The loop was stopped before its first frame. Let it run for longer.")
    skipped = WARM_UP_FRAMES if stats.frames > 2 * WARM_UP_FRAMES else 0
    stages = {stage: summarize(list(times)[skipped:]) for stage, times in stats.milliseconds.items()}
    age = stages.pop("age")
    wait = stages.pop("wait")
    seconds, bytes_up, bytes_down = np.diff(traffic.totals, axis=0)[-KEPT_FRAMES:][skipped:].mean(axis=0).tolist()
    loop_ms = sum(times["mean"] for stage, times in stages.items() if stage != "decode")
    processor_ms = 1000 * np.diff(traffic.processor_seconds)[-KEPT_FRAMES:][skipped:].mean()
    return {
        "model": str(models.path),
        "backend": models.backend_name,
        "source": stats.feeds[0].source.name,
        **stats.summary(),
        "age_ms": age,
        "wait_ms": wait,
        "network_ms": 1000 * seconds,
        "host_ms": loop_ms - 1000 * seconds,
        "bytes_up": round(bytes_up),
        "bytes_down": round(bytes_down),
        "stages_ms": stages,
        "capacity": capacity(traffic.fps, loop_ms, processor_ms, usable_cores()),
        "slowest_stage": max(stages, key=lambda stage: stages[stage]["mean"]),
    }


def command(options: ProfileOptions) -> None:
    """Each model is timed at each batch size. With --source, the whole pipeline is also timed on that source, stage by
    stage.
    """
    if options.source or options.cameras:
        prepare_opencv()
    figures = _profile(options)
    if options.as_json:
        print_json(figures)
    else:
        _print_models(figures)
        for loop in figures["loops"]:
            _print_loop(loop)
    if options.budget_ms is not None:
        _check_budget(figures, options.budget_ms)


def _times(summary: dict[str, float]) -> list[str]:
    return [f"{summary[key]:.3f}" for key in _TIMES]


def _print_models(figures: dict[str, Any]) -> None:
    rows = []
    for row in figures["results"] + figures["detectors"]:
        totals = (f"{row[key]:,.0f}" for key in ("crops_per_second", "load_ms", "memory_mb") if key in row)
        rows.append([row["model"], row.get("size", row["batch"]), *_times(row["latency_ms"]), *totals])
        if row["plain_latency_ms"]:
            rows.append(["  without CUDA graphs", "", *_times(row["plain_latency_ms"])])
        rows += [[f"  {_PHASES[phase]}", "", *_times(times)] for phase, times in row["phases_ms"].items()]
    print_table(["latency, ms", "batch", *_TIMES, "crops/s", "load", "MB"], rows)
    for row in figures["results"] + figures["detectors"]:
        if slowest := sorted(row["layers_ms"].items(), key=lambda layer: -layer[1])[:MAX_LAYERS_SHOWN]:
            print(f"\nThe slowest of the {len(row['layers_ms'])} layers of {row['model']} at batch {row['batch']}")
            print_table(["layer", "ms"], [[layer, f"{milliseconds:.4f}"] for layer, milliseconds in slowest])
    machine = figures["machine"]
    mode = f", power mode {machine['power_mode']}" if machine["power_mode"] else ""
    print(f"\n{machine['name']}, {machine['cores']} cores{mode}")
    if telemetry := figures["telemetry"]:
        readings = [f"{rail} {watts:.1f} W" for rail, watts in telemetry["watts"].items()]
        if celsius := telemetry["max_celsius"]:
            readings.append(f"at most {celsius:.0f} °C")
        print(", ".join(readings))
    for best in figures["fastest"]:
        print(f"Fastest at batch {best['batch']}: {best['model']} on {best['backend']}")


def _print_loop(loop: dict[str, Any]) -> None:
    print("\n{model} on {source}: {fps} frames a second, {dropped} of {frames} dropped".format(**loop))
    waiting = {"waiting for the camera": loop["wait_ms"]} if loop["wait_ms"]["mean"] else {}
    stages = loop["stages_ms"] | waiting | {"age at result": loop["age_ms"]}
    rows = [[name, f"{times['mean']:.3f}", *_times(times)] for name, times in stages.items()]
    print_table(["ms a frame", "mean", *_TIMES], rows)
    print(f"The slowest stage is {loop['slowest_stage']}. The networks take {loop['network_ms']:.2f} ms of a frame.")
    print(
        "With a GPU, the host spends {host_ms:.2f} ms on a frame besides decoding it and waiting for the networks; "
        "{bytes_up:,} bytes go up, and {bytes_down:,} come down.".format(**loop)
    )
    print(
        "One run on this machine can hold {cameras} such cameras at {camera_fps:.0f} frames a second. "
        "The limit is {limit}.".format(**loop["capacity"])
    )

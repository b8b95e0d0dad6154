"""The implementation of `profile`."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from edgecaps.api.models import Models
from edgecaps.api.protected import check_report
from edgecaps.api.recognizer import Recognizer
from edgecaps.api.session import open_session
from edgecaps.config.live import ProfileOptions, RunOptions
from edgecaps.progress import spinner
from edgecaps.run_folder import model_files, newest_run
from edgecaps_export.detector import USUAL_INPUT, frame_ranges
from edgecaps_runtime.detectors.learned.model import MAPS, DetectorInfo
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference.metadata import DETECTOR_KEY
from edgecaps_runtime.profiling import tegrastats
from edgecaps_runtime.profiling.latency import measure, summarize
from edgecaps_runtime.profiling.stats import KEPT_FRAMES
from edgecaps_runtime.result import Result
from edgecaps_runtime.system import board
from edgecaps_runtime.system.machine import usable_cores
from edgecaps_runtime.types import Size

WARM_UP_FRAMES, FRAMES_AS_ON_GPU = 10, 60


def profile_models(options: ProfileOptions) -> dict[str, Any]:
    """Times the models, and returns what `edgecaps profile --json` prints."""
    check_report(options.report)
    given = options.models or [options.model or newest_run().path]
    files = list(map(model_files, given))
    models = [recognizer for recognizer, _ in files if recognizer]
    with tegrastats.recording() as telemetry:
        time_model = _profile_model if len(models) == 1 else _profile_in_subprocess
        rows = [row for model in models for row in time_model(model, options)]
        detectors = [_profile_detector(file, options) for file in dict.fromkeys(file for _, file in files) if file]
        loops = [_profile_loop(model, options) for model in given] if options.source or options.cameras else []
    fastest = [
        min((row for row in rows if row["batch"] == batch), key=lambda row: row["latency_ms"]["median"])
        for batch in options.batch
        if rows
    ]
    figures = {
        "machine": {"name": board.board_name(), "cores": usable_cores(), "power_mode": board.power_mode()},
        "results": rows,
        "fastest": [{key: row[key] for key in ("batch", "model", "backend")} for row in fastest],
        "detectors": detectors,
        "loops": loops,
        "telemetry": telemetry or None,
    }
    if options.report:
        from edgecaps.reports.latency import write_latency_report

        write_latency_report(options.report, figures)
    return figures


def over_budget(figures: dict[str, Any], budget_ms: float) -> list[str]:
    """Describes each measurement whose p99 is over the budget.

    With a source, the budget applies to the time from a frame's capture until its result is ready. Without a source,
    the budget applies to the latency of each model and batch size.
    """
    p99s = {f"the loop with {loop['model']}": loop["age_ms"]["p99"] for loop in figures["loops"]} or {
        f"{row['model']} at batch {row['batch']}": row["latency_ms"]["p99"]
        for row in figures["results"] or figures["detectors"]
    }
    return [f"{name} ({p99:.3g} ms)" for name, p99 in p99s.items() if p99 > budget_ms]


def _profile_in_subprocess(model: Path, options: ProfileOptions) -> list[dict[str, Any]]:
    """Profiles a model in a new process, so that other models do not affect its memory or load time."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_profile_model, model, options).result()


def _profile_model(model: Path, options: ProfileOptions) -> list[dict[str, Any]]:
    rows, start = [], time.perf_counter()
    with Recognizer(model, options.backend) as recognizer:
        load_ms = 1000 * (time.perf_counter() - start)
        about = {"model": str(model), "precision": recognizer.info.precision, "backend": recognizer.backend.name}
        for batch in options.batch:
            with spinner(f"Timing {model} at batch {batch}"):
                timing = measure(recognizer.backend, batch, options.seconds, layers=options.layers)
            rows.append(about | timing | {"load_ms": load_ms, "memory_mb": psutil.Process().memory_info().rss / 2**20})
    return rows


def _profile_detector(path: Path, options: ProfileOptions) -> dict[str, Any]:
    """Times a learnt detector on a whole frame and its image pyramid, which is the work that a GPU does.

    On a CPU, the detector processes only parts of each frame. Only `_profile_loop` measures the time for those parts.
    """
    with (
        closing(
            open_session(path, options.backend, before_build=lambda model: frame_ranges(model, path), as_on_gpu=True)
        ) as session,
        spinner(f"Timing {path}"),
    ):
        about = {"model": str(path), "precision": DetectorInfo.of(session.metadata, path).precision}
        timing = measure(session, 1, options.seconds, layers=options.layers, sides=(*USUAL_INPUT, 3))
    timing["frames_per_second"] = timing.pop("crops_per_second")
    return about | {"backend": session.name, "size": str(Size(*USUAL_INPUT[::-1]))} | timing


def _profile_loop(model: Path, options: ProfileOptions) -> dict[str, Any]:
    """Times the whole pipeline.

    A CPU runs a learnt detector on parts of each frame only. In that case a second, shorter loop runs the ONNX graph
    that is meant for GPUs. That loop measures the time spent outside the networks, and the bytes that would be copied
    to and from a GPU.
    """
    figures, is_as_on_gpu = _timed_loop(model, options, options.max_frames, as_on_gpu=False)
    if not is_as_on_gpu:
        frames = min(options.max_frames or FRAMES_AS_ON_GPU, FRAMES_AS_ON_GPU)
        as_on_gpu, _ = _timed_loop(model, options, frames, as_on_gpu=True)
        figures |= {key: as_on_gpu[key] for key in ("host_ms", "bytes_up", "bytes_down")}
    return figures


class _TrafficLog:
    """A sink that records, after each frame, the total time and bytes transferred of all inference sessions."""

    def __init__(self, models: Models) -> None:
        self.totals, self._models = [np.zeros(3)], models

    def write(self, result: Result) -> None:
        if not result.closing:
            self.totals.append(np.reshape([astuple(one.traffic) for one in self._models.sessions], (-1, 3)).sum(axis=0))

    def close(self) -> None:
        """Does nothing, since the caller reads the totals after the run."""


def _timed_loop(
    model: Path, options: ProfileOptions, frames: int | None, *, as_on_gpu: bool
) -> tuple[dict[str, Any], bool]:
    """Returns the loop's figures, and whether every model ran as it would on a GPU."""
    from edgecaps.api.run import build_runner, watch

    with Models.of(model, options.backend, as_on_gpu=as_on_gpu) as models, spinner(f"Running the loop with {model}"):
        traffic = _TrafficLog(models)
        stats = watch(build_runner(options, models), RunOptions.parse(events=os.devnull), [traffic], frames)
    if not stats.frames:
        raise UserError("The loop was stopped before its first frame. Let it run for longer.")
    skipped = WARM_UP_FRAMES if stats.frames > 2 * WARM_UP_FRAMES else 0
    stages = {stage: summarize(list(times)[skipped:]) for stage, times in stats.milliseconds.items()}
    about = {"model": str(models.path), "backend": models.backend_name, "source": stats.feeds[0].source.name}
    apart = {"age_ms": stages.pop("age"), "wait_ms": stages.pop("wait")}
    slowest = max(stages, key=lambda stage: stages[stage]["mean"])
    seconds, up, down = np.diff(traffic.totals, axis=0)[-KEPT_FRAMES:][skipped:].mean(axis=0).tolist()
    host = sum(times["mean"] for stage, times in stages.items() if stage != "decode") - 1000 * seconds
    shares = {"network_ms": 1000 * seconds, "host_ms": host, "bytes_up": round(up), "bytes_down": round(down)}
    figures = about | stats.summary() | apart | shares | {"stages_ms": stages, "slowest_stage": slowest}
    return figures, not any(DETECTOR_KEY in one.metadata and MAPS in one.outputs for one in models.sessions)

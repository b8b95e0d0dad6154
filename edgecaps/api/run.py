"""The implementation of `run`, which connects the camera loop to its outputs."""

import itertools
import logging
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Any

from edgecaps.api.cameras import build_pipeline
from edgecaps.api.models import Models
from edgecaps.api.protected import check_outputs, inputs_of
from edgecaps.config.live import PipelineOptions, RunOptions
from edgecaps.config.times import local_text
from edgecaps.outputs.kind import Run
from edgecaps.outputs.table import OUTPUTS
from edgecaps_runtime.errors import PartialResult, UserError, some
from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.sinks.console import Console
from edgecaps_runtime.sinks.rotation import STANDARD_OUTPUT, is_stream
from edgecaps_runtime.sinks.size_check import SizeCheck
from edgecaps_runtime.sinks.totals import Totals
from edgecaps_runtime.sources.parse import file_of, parse_source
from edgecaps_runtime.sources.start import start_of
from edgecaps_runtime.system.addresses import redact
from edgecaps_runtime.system.files import check_writable

log = logging.getLogger(__name__)


def run_live(options: RunOptions) -> dict[str, Any]:
    """Runs the pipeline, and returns what `edgecaps run --json` prints.

    If a source file was damaged, this raises a PartialResult whose `result` is that summary.
    """
    if options.append and options.overwrite:
        raise UserError("--append keeps old outputs and --overwrite drops them. Give only one.")
    files = [file for kind in OUTPUTS for file in kind.files(options, len(options.each_camera()))]
    if (printers := options.as_json + files.count(STANDARD_OUTPUT)) > 1:
        raise UserError("Only one of --json, --events - and --tracks - can have standard output. Give the rest files.")
    with Models.for_cameras(options) as models:
        runner, totals = build_runner(options, models), Totals()
        check_outputs(files := [file for file in files if not is_stream(file)], inputs_of(options, models.path))
        for file in files:
            check_writable(file)
        _warn_of_idle_regions(options)
        sinks: list[Sink] = [totals]
        if models.recognizer:
            sinks.append(SizeCheck(models.recognizer.sizes, models.recognizer.info.framing))
        if not printers and not any(kind.replaces_console(options) for kind in OUTPUTS):
            sinks.append(runner.queued(Console(), "Standard output"))

        def summary() -> dict[str, Any]:
            return runner.stats.summary() | {"backend": models.backend_name} | totals.to_json()

        try:
            watch(runner, options, sinks, options.max_frames)
        except PartialResult as damage:
            raise PartialResult(str(damage), summary()) from None
        return summary()


def _warn_of_idle_regions(options: RunOptions) -> None:
    cameras = list(enumerate(options.camera_tables()))
    regions = [*options.lines, *options.zones]
    if idle := [str(one.camera) for one in regions if not any(camera.has(one, at) for at, camera in cameras)]:
        others = some(sorted(set(map(redact, idle))))
        log.warning("%d lines or zones count nothing, since their `camera` is not in this run: %s", len(idle), others)


def build_runner(options: PipelineOptions, models: Models) -> Runner:
    cameras = options.each_camera()
    sources = [parse_source(camera.source) for camera in cameras]
    for source, camera in zip(sources, cameras, strict=True):
        source.name = camera.shown_name
    runner = Runner(sources, build_pipeline(cameras, models))
    for feed, camera in zip(runner.stats.feeds, cameras, strict=True):
        feed.start = start_of(feed.source, file_of(camera.source), camera.start)
    return runner


def watch(runner: Runner, options: RunOptions, sinks: Sequence[Sink] = (), max_frames: int | None = None) -> Stats:
    """Runs the loop to its end, and closes all outputs. Results go to `sinks` and to the outputs in `options`."""
    with ExitStack() as after_sinks, ExitStack() as stack:
        run = Run(runner, options, after_sinks)
        every = itertools.chain(sinks, (sink for kind in OUTPUTS for sink in kind.open(options, run)))
        opened = [stack.enter_context(closing(sink)) for sink in every]
        # Only now is this known, since a history may hold a video's start.
        for feed in runner.stats.feeds:
            if start := feed.start:
                log.info("%s is taken to begin at %s, by %s.", feed.source.name, local_text(start.clock), start.by)
        if options.rotates and not run.rotation:
            log.warning("There is nothing to rotate. Add --events FILE or --record FILE.")
        return runner.run(opened, max_frames)

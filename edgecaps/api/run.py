"""The run command's job: put a loop and its outputs together."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any

from edgecaps.api.cameras import build_pipeline
from edgecaps.api.history import open_history
from edgecaps.api.models import Models
from edgecaps.api.outputs import open_outputs, output_files, queued
from edgecaps.api.protected import check_outputs, inputs_of
from edgecaps.config.live import OutputOptions, PipelineOptions, RunOptions
from edgecaps.config.times import local_text
from edgecaps_runtime.errors import PartialResult, UserError, some
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.sinks.console import Console
from edgecaps_runtime.sinks.crops import CropFolder, TrackCrops
from edgecaps_runtime.sinks.rotation import STANDARD_OUTPUT
from edgecaps_runtime.sinks.size_check import SizeCheck
from edgecaps_runtime.sinks.totals import Totals
from edgecaps_runtime.sources.parse import file_of, parse_source
from edgecaps_runtime.sources.start import start_of
from edgecaps_runtime.system.addresses import redact

log = logging.getLogger(__name__)


def run_live(options: RunOptions) -> dict[str, Any]:
    """What `edgecaps run --json` prints. If a file was damaged, that is the `result` of a PartialResult."""
    printed = [options.events, options.tracks].count(STANDARD_OUTPUT)
    if options.as_json + printed > 1:
        raise UserError("Only one of --json, --events - and --tracks - can have standard output. Give the rest files.")
    if options.home_assistant and not options.mqtt:
        raise UserError("--home-assistant needs its broker. Add: --mqtt 'mqtt://USER:${PASSWORD}@HOST'")
    with Models.for_cameras(options) as models, ExitStack() as stack:
        runner, totals = build_runner(options, models), Totals()
        check_outputs(output_files(options, len(runner.sources)), inputs_of(options, models.path))
        sinks: list[Sink] = [totals]
        if models.recognizer:
            sinks.append(SizeCheck(models.recognizer.sizes, models.recognizer.info.framing))
        if options.save_crops:
            framing = models.recognizer.info.framing if models.recognizer else Framing(aspect=1.0)
            crops = TrackCrops(CropFolder(options.save_crops, framing, options.max_crops_mb), runner.pipeline.setups)
            sinks.append(queued(runner, crops, options.save_crops, needs_picture=True))
        _say_what_is_assumed(options, runner)
        sinks += _history_and_page(options, runner, stack)
        if not (options.as_json or printed or options.events or options.serve or options.mqtt):
            sinks.append(queued(runner, Console(), "Standard output"))

        def summary() -> dict[str, Any]:
            return runner.stats.summary() | {"backend": models.backend_name} | totals.to_json()

        try:
            watch(runner, options, sinks, options.max_frames)
        except PartialResult as damage:
            raise PartialResult(str(damage), summary()) from None
        return summary()


def _say_what_is_assumed(options: RunOptions, runner: Runner) -> None:
    for feed in runner.stats.feeds:
        if start := feed.start:
            log.info("%s is taken to begin at %s, by %s.", feed.source.name, local_text(start.clock), start.by)
    cameras = list(enumerate(options.camera_tables()))
    regions = [*options.lines, *options.zones]
    if idle := [str(one.camera) for one in regions if not any(camera.has(one, at) for at, camera in cameras)]:
        others = some(sorted(set(map(redact, idle))))
        log.warning("%d lines or zones count nothing, since their `camera` is not in this run: %s", len(idle), others)


def _history_and_page(options: RunOptions, runner: Runner, stack: ExitStack) -> Iterator[Sink]:
    """The page's port is taken first, so that a port which is in use leaves the history untouched."""
    if options.serve:
        from edgecaps.api.serve import live_page
        from edgecaps_runtime.web.server import WebServer

        server = stack.enter_context(closing(WebServer(options.serve, options.token)))
    names: list[str] = []
    if options.history:
        history, names = open_history(options.history, options, runner)
        yield history
    if options.serve:
        for feed in runner.stats.feeds:
            feed.is_paced = True
        yield stack.enter_context(live_page(server, options, runner, names))


def build_runner(options: PipelineOptions, models: Models) -> Runner:
    cameras = options.each_camera()
    sources = [parse_source(camera.source) for camera in cameras]
    for source, camera in zip(sources, cameras, strict=True):
        source.name = camera.shown_name
    runner = Runner(sources, build_pipeline(cameras, models))
    for feed, camera in zip(runner.stats.feeds, cameras, strict=True):
        feed.start = start_of(feed.source, file_of(camera.source), camera.start)
    return runner


def watch(runner: Runner, outputs: OutputOptions, sinks: Sequence[Sink] = (), max_frames: int | None = None) -> Stats:
    """Run to the end, writing to the `outputs` and to more `sinks`, and close them all."""
    with ExitStack() as stack:
        every = itertools.chain(sinks, open_outputs(outputs, runner, stack))
        opened = [stack.enter_context(closing(sink)) for sink in every]
        return runner.run(opened, max_frames)

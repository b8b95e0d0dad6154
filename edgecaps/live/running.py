"""The runner that a command's options describe, and its loop."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack, closing

from edgecaps.live.cameras import build_pipeline
from edgecaps.live.models import Models
from edgecaps.live.outputs import OUTPUTS, Context
from edgecaps.options.cameras import PipelineOptions, RunOptions
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.sources.parse import file_of, parse_source
from edgecaps_runtime.sources.start import GIVEN, start_of
from edgecaps_runtime.system.times import local_text

log = logging.getLogger(__name__)


def build_runner(options: PipelineOptions, models: Models, *, dated: bool = True) -> Runner:
    """With `dated`, each file's frames get the times at which they were filmed."""
    cameras = options.each_camera()
    sources = [parse_source(camera.source, camera.fps) for camera in cameras]
    for source, camera in zip(sources, cameras, strict=True):
        if camera.fps and source.live:
            raise UserError(f"--fps says how a file was filmed, and {camera.shown_name} is a camera. Leave it out.")
        source.name = camera.shown_name
    runner = Runner(sources, build_pipeline(cameras, models))
    if dated:
        for feed, camera in zip(runner.stats.feeds, cameras, strict=True):
            feed.start = start_of(feed.source, file_of(camera.source), camera.start, camera.fps)
    return runner


def watch(runner: Runner, options: RunOptions, sinks: Sequence[Sink] = (), max_frames: int | None = None) -> Stats:
    """Runs the loop to its end, and closes all outputs. Results go to `sinks` and to the outputs in `options`."""
    with ExitStack() as after_sinks, ExitStack() as stack:
        context = Context(runner, after_sinks)
        opened = [stack.enter_context(closing(sink)) for sink in sinks]
        for output in OUTPUTS:
            opened += [stack.enter_context(closing(sink)) for sink in output(options, context)]
        # A start is only known now, since a history may hold it.
        for feed in runner.stats.feeds:
            if start := feed.start:
                by = start.by if start.by == GIVEN else f"{start.by}. If that is wrong, give --start"
                log.info("%s is taken to begin at %s, by %s.", feed.source.name, local_text(start.clock), by)
        if (options.rotate_minutes or options.max_disk_mb) and not context.rotation:
            log.warning("There is nothing to rotate. Add --events FILE or --record FILE.")
        return runner.run(opened, max_frames)

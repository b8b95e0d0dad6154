"""The run command's job: put a loop and its outputs together."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from edgecaps.api.cameras import build_pipeline
from edgecaps.api.models import Models
from edgecaps.config.live import OutputOptions, PipelineOptions, RunOptions
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.sinks.console import Console
from edgecaps_runtime.sinks.crops import CropFolder, TrackCrops
from edgecaps_runtime.sinks.events import EventLog
from edgecaps_runtime.sinks.line_file import STANDARD_OUTPUT
from edgecaps_runtime.sinks.mot import MotWriter, mot_files
from edgecaps_runtime.sinks.queued import Queued
from edgecaps_runtime.sinks.rotation import OutputFiles, Rotation
from edgecaps_runtime.sinks.size_check import SizeCheck
from edgecaps_runtime.sinks.totals import Totals
from edgecaps_runtime.sinks.tracks import TrackTable
from edgecaps_runtime.sinks.window import Window
from edgecaps_runtime.sources.parse import parse_source
from edgecaps_runtime.system.addresses import shown_names
from edgecaps_runtime.system.files import check_writable

log = logging.getLogger(__name__)

VIDEO_ENDINGS = ".mp4", ".mkv", ".mov", ".avi"


def run_live(options: RunOptions) -> dict[str, Any]:
    """What `edgecaps run --json` prints."""
    printed = [options.events, options.tracks].count(STANDARD_OUTPUT)
    if options.as_json + printed > 1:
        raise UserError("Only one of --json, --events - and --tracks - can have standard output. Give the rest files.")
    if options.home_assistant and not options.mqtt:
        raise UserError("--home-assistant needs its broker. Add: --mqtt mqtt://USER:PASSWORD@HOST")
    with Models.of(options.model, options.backend) as models:
        runner, totals = build_runner(options, models), Totals()
        sinks: list[Sink] = [totals]
        for feed in runner.stats.feeds:
            feed.is_paced = bool(options.serve)
        if models.recognizer:
            sinks.append(SizeCheck(models.recognizer.sizes, models.recognizer.info.framing))
        if options.save_crops:
            framing = models.recognizer.info.framing if models.recognizer else Framing(aspect=1.0)
            crops = TrackCrops(CropFolder(options.save_crops, framing, options.max_crops_mb), runner.pipeline.setups)
            sinks.append(queued(runner, crops, options.save_crops, needs_picture=True))
        if not (options.as_json or printed or options.events or options.serve or options.mqtt):
            sinks.append(queued(runner, Console(), "Standard output"))
        summary = watch(runner, options, sinks, options.max_frames).summary()
    return summary | {"backend": models.backend_name} | totals.to_json()


def build_runner(options: PipelineOptions, models: Models) -> Runner:
    cameras = options.each_camera()
    sources = [parse_source(camera.source) for camera in cameras]
    for source, name in zip(sources, shown_names([camera.source for camera in cameras]), strict=True):
        source.name = name
    return Runner(sources, build_pipeline(cameras, models))


def watch(runner: Runner, outputs: OutputOptions, sinks: Sequence[Sink] = (), max_frames: int | None = None) -> Stats:
    """Run to the end, writing to the `outputs` and to more `sinks`, and close them all."""
    with ExitStack() as stack:
        every = itertools.chain(sinks, _open(outputs, runner, stack))
        opened = [stack.enter_context(closing(sink)) for sink in every]
        return runner.run(opened, max_frames)


def queued(runner: Runner, sink: Sink, name: object, *, needs_picture: bool = False) -> Sink:
    return Queued(sink, str(name), runner.stop, needs_picture=needs_picture)


def _open(outputs: OutputOptions, runner: Runner, stack: ExitStack) -> Iterator[Sink]:
    count, classes = len(runner.sources), runner.pipeline.recognizer.classes if runner.pipeline.recognizer else ()
    regions = [setup.regions for setup in runner.pipeline.setups]
    recordings = _for_each_source(_checked_video_name(outputs.record), count) if outputs.record else []
    truths = _for_each_source(outputs.mot, count) if outputs.mot else []
    files = [*recordings, *(file for path in truths for file in mot_files(path)), outputs.events, outputs.tracks]
    _check_files(list(filter(None, files)), [source.name for source in runner.sources])
    rotation = _rotation(outputs)
    if outputs.show:
        yield Window(runner.stop, regions)
    if outputs.serve:
        from edgecaps_runtime.web.live import LivePage

        yield LivePage(outputs.serve, outputs.token, runner.stats, regions)
    if outputs.mqtt:
        from edgecaps_runtime.sinks.home_assistant import HomeAssistant
        from edgecaps_runtime.sinks.mqtt import Mqtt
        from edgecaps_runtime.system.broker import Broker

        broker = stack.enter_context(closing(Broker(outputs.mqtt)))
        yield Mqtt(broker)
        if outputs.home_assistant:
            yield HomeAssistant(broker, runner.stats.feeds, regions, classes)
    for path, kind in (outputs.events, EventLog), (outputs.tracks, TrackTable):
        if path:
            lines = kind(OutputFiles(path, rotation=None if _is_stream(path) else rotation), append=outputs.append)
            yield queued(runner, lines, "Standard output" if path == STANDARD_OUTPUT else path)
    if recordings:
        from edgecaps_runtime.sinks.recording import Recording

        videos = [OutputFiles(path, keeps=outputs.append, rotation=rotation) for path in recordings]
        yield queued(runner, Recording(videos, regions), outputs.record, needs_picture=True)
    for number, path in enumerate(truths):
        yield MotWriter(path, number, classes, keeps=outputs.append)


def _rotation(outputs: OutputOptions) -> Rotation | None:
    if not (outputs.rotate_minutes or outputs.max_disk_mb):
        return None
    if all(not path or _is_stream(path) for path in (outputs.record, outputs.events, outputs.tracks)):
        log.warning("There is nothing to rotate. Add --events FILE or --record FILE.")
    return Rotation(60 * (outputs.rotate_minutes or 60), outputs.max_disk_mb and outputs.max_disk_mb * 2**20)


def _checked_video_name(path: Path) -> Path:
    if path.suffix.lower() not in VIDEO_ENDINGS:
        raise UserError(f"Cannot record to {path}. End its name with one of: {', '.join(VIDEO_ENDINGS)}")
    return path


def _is_stream(path: Path) -> bool:
    return path == STANDARD_OUTPUT or path.is_char_device() or path.is_fifo()


def _for_each_source(path: Path, sources: int) -> list[Path]:
    return [path] if sources == 1 else [path.with_stem(f"{path.stem}-{number}") for number in range(sources)]


def _check_files(paths: Sequence[Path], sources: Sequence[str]) -> None:
    taken = {Path(source).absolute().resolve() for source in sources if len(source) < 255}
    for path in paths:
        if path.resolve() in taken:
            raise UserError(f"{path} is a source or another output, and would be overwritten. Choose another name.")
        taken.add(path.resolve())
        if not _is_stream(path):
            check_writable(path)

"""The run command's job: put a loop and its outputs together."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from edgecaps.api.cameras import build_pipeline
from edgecaps.api.models import Models
from edgecaps.config.live import OutputOptions, PipelineOptions, RunOptions
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference.metadata import Framing
from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.sinks.console import Console
from edgecaps_runtime.sinks.crops import CropFolder, TrackCrops
from edgecaps_runtime.sinks.events import STANDARD_OUTPUT, EventLog
from edgecaps_runtime.sinks.mot import MotWriter, mot_files
from edgecaps_runtime.sinks.queued import Queued
from edgecaps_runtime.sinks.recording import Recording, checked_video_name
from edgecaps_runtime.sinks.window import Window
from edgecaps_runtime.sources.parse import parse_source
from edgecaps_runtime.system.files import check_writable


def run_live(options: RunOptions) -> dict[str, Any]:
    """What `edgecaps run --json` prints."""
    if options.as_json and options.events == STANDARD_OUTPUT:
        raise UserError("--json and --events - both want standard output. Give --events a file.")
    with Models.of(options.model, options.backend) as models:
        runner, sinks = build_runner(options, models), []
        if options.save_crops:
            framing = models.recognizer.info.framing if models.recognizer else Framing(aspect=1.0)
            crops = TrackCrops(CropFolder(options.save_crops, framing, options.max_crops_mb))
            sinks.append(queued(runner, crops, options.save_crops, needs_picture=True))
        if not (options.as_json or options.events or options.serve or options.mqtt):
            sinks.append(queued(runner, Console(), "Standard output"))
        summary = watch(runner, options, sinks, options.max_frames).summary()
    return summary | {"backend": models.backend_name}


def build_runner(options: PipelineOptions, models: Models) -> Runner:
    cameras = options.each_camera()
    return Runner([parse_source(camera.source) for camera in cameras], build_pipeline(cameras, models))


def watch(runner: Runner, outputs: OutputOptions, sinks: Sequence[Sink] = (), max_frames: int | None = None) -> Stats:
    """Run to the end, writing to the `outputs` and to more `sinks`, and close them all."""
    with ExitStack() as stack:
        opened = [stack.enter_context(closing(sink)) for sink in itertools.chain(sinks, _open(outputs, runner))]
        return runner.run(opened, max_frames)


def queued(runner: Runner, sink: Sink, name: object, *, needs_picture: bool = False) -> Sink:
    return Queued(sink, str(name), live=any(source.live for source in runner.sources), needs_picture=needs_picture)


def _open(outputs: OutputOptions, runner: Runner) -> Iterator[Sink]:
    count, recognizer = len(runner.sources), runner.pipeline.recognizer
    zones = [zone for setup in runner.pipeline.setups for zone in setup.zones]
    recordings = _for_each_source(checked_video_name(outputs.record), count) if outputs.record else []
    tracks = _for_each_source(outputs.mot, count) if outputs.mot else []
    files = [*recordings, *(file for path in tracks for file in mot_files(path)), *filter(None, [outputs.events])]
    _check_files(files, [source.name for source in runner.sources])
    if outputs.show:
        yield Window(runner.stop, zones)
    if outputs.serve:
        from edgecaps_runtime.web.server import WebServer

        yield WebServer(outputs.serve, outputs.token, runner.stats, zones)
    if outputs.mqtt:
        from edgecaps_runtime.sinks.mqtt import Mqtt

        yield Mqtt(outputs.mqtt)
    if outputs.events:
        yield queued(runner, EventLog(outputs.events, append=outputs.append), outputs.events)
    if recordings:
        yield queued(runner, Recording(recordings, zones), outputs.record, needs_picture=True)
    for number, path in enumerate(tracks):
        yield MotWriter(path, number, recognizer.classes if recognizer else ())


def _for_each_source(path: Path, sources: int) -> list[Path]:
    return [path] if sources == 1 else [path.with_stem(f"{path.stem}-{number}") for number in range(sources)]


def _check_files(paths: Sequence[Path], sources: Sequence[str]) -> None:
    taken = {Path(source).absolute().resolve() for source in sources if len(source) < 255}
    for path in paths:
        if path.resolve() in taken:
            raise UserError(f"{path} is a source or another output, and would be overwritten. Choose another name.")
        taken.add(path.resolve())
        if path != STANDARD_OUTPUT and not path.is_char_device() and not path.is_fifo():
            check_writable(path)

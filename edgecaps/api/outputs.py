"""From the options of outputs to their sinks."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from edgecaps.config.live import OutputOptions
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.sinks.events import EventLog
from edgecaps_runtime.sinks.mot import MotWriter, mot_files
from edgecaps_runtime.sinks.queued import Queued
from edgecaps_runtime.sinks.rotation import STANDARD_OUTPUT, OldFile, OutputFiles, Rotation, is_stream
from edgecaps_runtime.sinks.tracks import TrackTable
from edgecaps_runtime.sinks.window import Window
from edgecaps_runtime.system.files import check_writable

log = logging.getLogger(__name__)

VIDEO_ENDINGS = ".mp4", ".mkv", ".mov", ".avi"


def queued(runner: Runner, sink: Sink, name: object, *, needs_picture: bool = False) -> Sink:
    return Queued(sink, str(name), runner.stop, needs_picture=needs_picture)


def output_files(outputs: OutputOptions, sources: int) -> list[Path]:
    truths = [file for path in _for_each_source(outputs.mot, sources) for file in mot_files(path)]
    paths = *_for_each_source(outputs.record, sources), *truths, outputs.events, outputs.tracks, outputs.history
    return [path for path in paths if path and not is_stream(path)]


def open_outputs(outputs: OutputOptions, runner: Runner, stack: ExitStack) -> Iterator[Sink]:
    count, setups = len(runner.sources), runner.pipeline.setups
    regions = [setup.regions for setup in setups]
    if outputs.record and outputs.record.suffix.lower() not in VIDEO_ENDINGS:
        raise UserError(f"Cannot record to {outputs.record}. End its name with one of: {', '.join(VIDEO_ENDINGS)}")
    if outputs.mot and is_stream(outputs.mot):
        raise UserError(f"--mot writes files, and {outputs.mot} is none. Give it a name such as tracks.zip.")
    for path in output_files(outputs, count):
        check_writable(path)
    rotation, old = _rotation(outputs), _old_file(outputs)
    if outputs.show:
        yield Window(runner.stop)
    if outputs.mqtt:
        from edgecaps_runtime.sinks.home_assistant import HomeAssistant, check_meters
        from edgecaps_runtime.sinks.mqtt import Mqtt
        from edgecaps_runtime.system.broker import Broker

        check_meters(regions if outputs.home_assistant else [])
        broker = stack.enter_context(closing(Broker(outputs.mqtt)))
        yield Mqtt(broker)
        if outputs.home_assistant:
            yield HomeAssistant(broker, runner.stats.feeds, setups)
    for lines, kind in (outputs.events, EventLog), (outputs.tracks, TrackTable):
        if lines:
            files = OutputFiles(lines, old, None if is_stream(lines) else rotation)
            yield queued(runner, kind(files), "Standard output" if lines == STANDARD_OUTPUT else lines)
    if outputs.record:
        from edgecaps_runtime.sinks.recording import Recording

        videos = [OutputFiles(path, old, rotation) for path in _for_each_source(outputs.record, count)]
        yield queued(runner, Recording(videos), outputs.record, needs_picture=True)
    for number, path in enumerate(_for_each_source(outputs.mot, count)):
        yield queued(runner, MotWriter(path, number, setups[number].labels.classes, old), path)


def _old_file(outputs: OutputOptions) -> OldFile:
    if outputs.append and outputs.overwrite:
        raise UserError("--append keeps old outputs and --overwrite drops them. Give only one.")
    return "append" if outputs.append else "overwrite" if outputs.overwrite else "rename"


def _rotation(outputs: OutputOptions) -> Rotation | None:
    if not (outputs.rotate_minutes or outputs.max_disk_mb):
        return None
    if all(not path or is_stream(path) for path in (outputs.record, outputs.events, outputs.tracks)):
        log.warning("There is nothing to rotate. Add --events FILE or --record FILE.")
    return Rotation(60 * (outputs.rotate_minutes or 60), outputs.max_disk_mb and outputs.max_disk_mb * 2**20)


def _for_each_source(path: Path | None, sources: int) -> list[Path]:
    if path is None:
        return []
    return [path] if sources == 1 else [path.with_stem(f"{path.stem}-{number}") for number in range(sources)]

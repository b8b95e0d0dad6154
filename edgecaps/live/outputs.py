"""The outputs of `run`. Each is a function that yields its sinks if it is turned on, and a row of OUTPUTS.

An output with slow dependencies imports them only when it is turned on, which keeps the start short.
"""

import math
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from edgecaps.live.history import history_sinks
from edgecaps.options.cameras import RunOptions
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.formats.crop_folder import CropFolder
from edgecaps_runtime.history.views import NewViews, ViewWriter
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.sinks.crops import TrackCrops
from edgecaps_runtime.sinks.events import EventLog
from edgecaps_runtime.sinks.mot import MotWriter, mot_files
from edgecaps_runtime.sinks.rotation import STANDARD_OUTPUT, OldFile, OutputFiles, Rotation, is_stream
from edgecaps_runtime.sinks.tracks import TrackTable

VIDEO_ENDINGS = ".mp4", ".mkv", ".mov", ".avi"


@dataclass
class Context:
    runner: Runner
    after_sinks: ExitStack  # closed after all the sinks
    rotation: Rotation | None = None  # one for all files, since they share one disk budget
    names_in_history: list[str] = field(default_factory=list)  # by source


def _history(options: RunOptions, context: Context) -> Iterator[Sink]:
    if options.history:
        sinks, context.names_in_history = history_sinks(options.history, options, context.runner, context.after_sinks)
        yield from sinks


def _views(options: RunOptions, context: Context) -> Iterator[Sink]:
    if options.history:
        cameras = []
        for camera, name in zip(options.each_camera(), context.names_in_history, strict=True):
            default = 0 if camera.detector == "face" else math.inf
            megabytes = default if options.max_pictures_mb is None else options.max_pictures_mb
            directions = {str(line.name): line.directions for line in camera.lines}
            cameras.append((name, directions, megabytes * 2**20))
        writer = ViewWriter(options.history, cameras, options.picture_days)
        queue = context.runner.queued(writer, f"The view in {options.history}", needs_picture=True, fails_alone=True)
        yield NewViews(queue, options.picture_days)


def _crops(options: RunOptions, context: Context) -> Iterator[Sink]:
    if options.save_crops:
        pipeline = context.runner.pipeline
        framing = pipeline.recognizer.info.framing if pipeline.recognizer else Framing(aspect=1.0)
        crops = TrackCrops(CropFolder(options.save_crops, framing, options.max_crops_mb), pipeline.setups)
        yield context.runner.queued(crops, options.save_crops, needs_picture=True)


def _window(options: RunOptions, context: Context) -> Iterator[Sink]:
    if options.show:
        from edgecaps_runtime.sinks.window import Window

        yield Window(context.runner.stop)


def _page(options: RunOptions, context: Context) -> Iterator[Sink]:
    if options.serve:
        from edgecaps.live.page.serving import serving

        for feed in context.runner.stats.feeds:
            feed.is_paced = True
        page = serving(options.serve, options, context.runner, context.names_in_history)
        yield context.after_sinks.enter_context(page)


def _mqtt(options: RunOptions, context: Context) -> Iterator[Sink]:
    if options.mqtt:
        from edgecaps_runtime.sinks.mqtt.broker import Broker
        from edgecaps_runtime.sinks.mqtt.events import Mqtt
        from edgecaps_runtime.sinks.mqtt.health import MqttHealth
        from edgecaps_runtime.sinks.mqtt.home_assistant import HomeAssistant, check_meters

        runner = context.runner
        setups = runner.pipeline.setups
        if options.home_assistant:
            check_meters([setup.regions for setup in setups])
        broker = context.after_sinks.enter_context(closing(Broker(options.mqtt)))
        runner.health.outputs[broker.name] = broker.problem
        yield Mqtt(broker)
        yield MqttHealth(broker, runner.health, [setup.name for setup in setups])
        if options.home_assistant:
            yield HomeAssistant(broker, [source.name for source in runner.sources], setups)


def _events(options: RunOptions, context: Context) -> Iterator[Sink]:
    if options.events:
        yield context.runner.queued(EventLog(_files(options.events, options, context)), _name(options.events))


def _tracks(options: RunOptions, context: Context) -> Iterator[Sink]:
    if options.tracks:
        yield context.runner.queued(TrackTable(_files(options.tracks, options, context)), _name(options.tracks))


def _recording(options: RunOptions, context: Context) -> Iterator[Sink]:
    if options.record:
        from edgecaps_runtime.sinks.recording import Recording

        paths = _for_each_source(options.record, len(context.runner.sources))
        recording = Recording([_files(path, options, context) for path in paths])
        yield context.runner.queued(recording, options.record, needs_picture=True)


def _mot(options: RunOptions, context: Context) -> Iterator[Sink]:
    for number, path in enumerate(_for_each_source(options.mot, len(context.runner.sources))):
        classes = context.runner.pipeline.setups[number].labels.classes
        yield context.runner.queued(MotWriter(path, number, classes, _old_file(options)), path)


OUTPUTS = _history, _views, _crops, _window, _page, _mqtt, _events, _tracks, _recording, _mot  # in the order of opening


def output_paths(options: RunOptions) -> list[Path]:
    """Checks the outputs' options, and returns the files that they will write."""
    if options.append and options.overwrite:
        raise UserError("--append keeps old outputs and --overwrite drops them. Give only one.")
    if options.home_assistant and not options.mqtt:
        raise UserError("--home-assistant needs its broker. Add: --mqtt 'mqtt://USER:${PASSWORD}@HOST'")
    if options.record and options.record.suffix.lower() not in VIDEO_ENDINGS:
        raise UserError(f"Cannot record to {options.record}. End its name with one of: {', '.join(VIDEO_ENDINGS)}")
    if options.mot and is_stream(options.mot):
        raise UserError(f"--mot writes files, and {options.mot} is none. Give it a name such as tracks.zip.")
    sources = len(options.each_camera())
    paths = [path for path in (options.history, options.events, options.tracks) if path]
    paths += _for_each_source(options.record, sources)
    for path in _for_each_source(options.mot, sources):
        paths += mot_files(path)
    return paths


def _files(path: Path, options: RunOptions, context: Context) -> OutputFiles:
    if is_stream(path) or not (options.rotate_minutes or options.max_disk_mb):
        return OutputFiles(path, _old_file(options))
    max_bytes = options.max_disk_mb * 2**20 if options.max_disk_mb else None
    context.rotation = context.rotation or Rotation(60 * (options.rotate_minutes or 60), max_bytes)
    return OutputFiles(path, _old_file(options), context.rotation)


def _old_file(options: RunOptions) -> OldFile:
    if options.append:
        return "append"
    return "overwrite" if options.overwrite else "rename"


def _for_each_source(path: Path | None, sources: int) -> list[Path]:
    if path is None:
        return []
    return [path] if sources == 1 else [path.with_stem(f"{path.stem}-{number}") for number in range(sources)]


def _name(path: Path) -> str:
    return "Standard output" if path == STANDARD_OUTPUT else str(path)

"""The run command's job: put a loop and its outputs together."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from edgecaps.api.recognizer import LOOP_THREADS, Recognizer
from edgecaps.config.live import OutputOptions, RunOptions, WatchOptions
from edgecaps_runtime.analytics.zones import Zone
from edgecaps_runtime.detectors.choose import detector_factory
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.pipeline import LabelPolicy
from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.runner import Loop
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.sinks.console import Console
from edgecaps_runtime.sinks.crops import CropFolder, TrackCrops
from edgecaps_runtime.sinks.events import STANDARD_OUTPUT, EventLog
from edgecaps_runtime.sinks.queued import Queued
from edgecaps_runtime.sinks.recording import Recording, recording_paths
from edgecaps_runtime.sinks.window import Window
from edgecaps_runtime.sources.parse import parse_source
from edgecaps_runtime.system.files import check_writable

MAX_SOURCES = 64


def run_live(options: RunOptions) -> dict[str, Any]:
    """What `edgecaps run --json` prints."""
    if options.as_json and options.events == STANDARD_OUTPUT:
        raise UserError("--json and --events - both want standard output. Give --events a file.")
    with Recognizer(options.model, options.backend, LOOP_THREADS) as recognizer:
        folder = options.save_crops
        crops = TrackCrops(CropFolder(folder, recognizer.info.framing, options.max_crops_mb)) if folder else None
        console = not (options.as_json or options.events or options.serve or options.mqtt)
        summary = watch(recognizer, options, options, crops=crops, console=console).summary()
    return summary | {"backend": recognizer.backend.name}


def watch(
    recognizer: Recognizer | None,
    options: WatchOptions,
    outputs: OutputOptions,
    *,
    crops: TrackCrops | None = None,
    console: bool = False,
    extra: Sequence[Sink] = (),
) -> Stats:
    names, zones = options.source or ["0"], zones_of(options)
    if len(names) > MAX_SOURCES:
        raise UserError(f"{len(names)} sources are past the limit of {MAX_SOURCES}. Start several runs.")
    for zone in zones:
        if zone.source is not None and zone.source >= len(names):
            raise UserError(f"The zone {zone.name} is for source {zone.source}, which is not there. They count from 0.")
    sources = [parse_source(text) for text in names]
    make_detector = detector_factory(options.detector, options.detector_model, options.box)
    loop = Loop(sources, make_detector, recognizer, _label_policy(recognizer, options), zones)
    with ExitStack() as stack:
        opened = _open(outputs, names, zones, loop, crops, console=console, live=any(source.live for source in sources))
        sinks = [stack.enter_context(closing(sink)) for sink in opened]
        return loop.run([*sinks, *extra], options.max_frames)


def zones_of(options: WatchOptions) -> list[Zone]:
    zones = [
        Zone(zone.name or f"zone {number}", np.array(zone.corners, np.float32), zone.ignore, zone.reading, zone.source)
        for number, zone in enumerate(options.zones, 1)
    ]
    if len({(zone.name, zone.source) for zone in zones}) < len(zones):
        raise UserError("Two zones have the same name. Give each its own.")
    return zones


def _label_policy(recognizer: Recognizer | None, options: WatchOptions) -> LabelPolicy:
    if recognizer is None:
        return LabelPolicy()
    classes = recognizer.classes
    if foreign := [label for label in options.ignore_label if label not in classes]:
        raise UserError(f"The model has no class {some(foreign)} to ignore. It has: {some(list(classes), 20)}.")
    threshold = recognizer.info.threshold if options.threshold is None else options.threshold
    return LabelPolicy(classes, threshold, frozenset(options.ignore_label))


def _open(
    outputs: OutputOptions,
    sources: Sequence[str],
    zones: Sequence[Zone],
    loop: Loop,
    crops: TrackCrops | None,
    *,
    console: bool,
    live: bool,
) -> Iterator[Sink]:
    recordings = recording_paths(outputs.record, len(sources)) if outputs.record else []
    _check_files([*recordings, *filter(None, [outputs.events])], sources)
    if outputs.show:
        yield Window(loop.stop, zones)
    if outputs.serve:
        from edgecaps_runtime.web.server import WebServer

        yield WebServer(outputs.serve, outputs.token, loop.stats, zones)
    if outputs.mqtt:
        from edgecaps_runtime.sinks.mqtt import Mqtt

        yield Mqtt(outputs.mqtt)
    if console:
        yield Queued(Console(), "Standard output", live=live, needs_picture=False)
    if outputs.events:
        events = EventLog(outputs.events, append=outputs.append)
        yield Queued(events, str(outputs.events), live=live, needs_picture=False)
    if recordings:
        yield Queued(Recording(recordings, zones), str(outputs.record), live=live, needs_picture=True)
    if crops:
        yield Queued(crops, str(crops.folder.path), live=live, needs_picture=True)


def _check_files(paths: Sequence[Path], sources: Sequence[str]) -> None:
    taken = {Path(source).absolute().resolve() for source in sources if len(source) < 255}
    for path in paths:
        if path.resolve() in taken:
            raise UserError(f"{path} is a source or another output, and would be overwritten. Choose another name.")
        taken.add(path.resolve())
        if path != STANDARD_OUTPUT and not path.is_char_device() and not path.is_fifo():
            check_writable(path)

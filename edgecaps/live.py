"""The run command's job: put a loop and its outputs together."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from edgecaps_runtime.arrays import Box
from edgecaps_runtime.detectors.choose import detector_factory
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.files import check_writable
from edgecaps_runtime.loop import Loop
from edgecaps_runtime.recognizer import Recognizer
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.sinks.console import Console
from edgecaps_runtime.sinks.crops import CropFolder, TrackCrops
from edgecaps_runtime.sinks.events import STANDARD_OUTPUT, EventLog
from edgecaps_runtime.sinks.queued import Queued
from edgecaps_runtime.sinks.recording import Recording, recording_paths
from edgecaps_runtime.sinks.window import Window
from edgecaps_runtime.sources.parse import parse_source
from edgecaps_runtime.stats import Stats
from edgecaps_runtime.view import Naming
from edgecaps_runtime.zones import Zone

MAX_SOURCES = 64


@dataclass(frozen=True)
class Watching:
    """What to look at, and for what."""

    sources: Sequence[str]
    detector: str = "motion"
    detector_model: Path | None = None
    boxes: Sequence[Box] = ()
    zones: Sequence[Zone] = ()
    threshold: float | None = None
    ignored_labels: Sequence[str] = ()
    max_frames: int | None = None


@dataclass(frozen=True)
class Outputs:
    console: bool = False
    events: Path | None = None
    append: bool = False
    record: Path | None = None
    show: bool = False
    serve: str | None = None
    token: str | None = None
    mqtt: str | None = None
    crops: CropFolder | None = None
    crops_per_track: int = 6


def watch(recognizer: Recognizer | None, watching: Watching, outputs: Outputs, extra: Sequence[Sink] = ()) -> Stats:
    if len(watching.sources) > MAX_SOURCES:
        raise UserError(f"{len(watching.sources)} sources are past the limit of {MAX_SOURCES}. Start several runs.")
    for zone in watching.zones:
        if zone.source is not None and zone.source >= len(watching.sources):
            raise UserError(f"The zone {zone.name} is for source {zone.source}, which is not there. They count from 0.")
    sources = [parse_source(text) for text in watching.sources]
    make_detector = detector_factory(watching.detector, watching.detector_model, watching.boxes)
    loop = Loop(sources, make_detector, recognizer, _naming(recognizer, watching), watching.zones)
    with ExitStack() as stack:
        opened = _open(outputs, watching, loop, live=any(source.live for source in sources))
        sinks = [stack.enter_context(closing(sink)) for sink in opened]
        return loop.run([*sinks, *extra], watching.max_frames)


def _naming(recognizer: Recognizer | None, watching: Watching) -> Naming:
    if recognizer is None:
        return Naming()
    classes = recognizer.classes
    if foreign := [label for label in watching.ignored_labels if label not in classes]:
        raise UserError(f"The model has no class {some(foreign)} to ignore. It has: {some(list(classes), 20)}.")
    threshold = recognizer.info.threshold if watching.threshold is None else watching.threshold
    return Naming(classes, threshold, frozenset(watching.ignored_labels))


def _open(outputs: Outputs, watching: Watching, loop: Loop, *, live: bool) -> Iterator[Sink]:
    recordings = recording_paths(outputs.record, len(watching.sources)) if outputs.record else []
    _check_files([*recordings, *filter(None, [outputs.events])], watching.sources)
    if outputs.show:
        yield Window(loop.stop, watching.zones)
    if outputs.serve:
        from edgecaps_runtime.sinks.web.server import WebServer

        yield WebServer(outputs.serve, outputs.token, loop.stats, watching.zones)
    if outputs.mqtt:
        from edgecaps_runtime.sinks.mqtt import Mqtt

        yield Mqtt(outputs.mqtt)
    if outputs.console:
        yield Queued(Console(), "Standard output", live=live, needs_picture=False)
    if outputs.events:
        yield Queued(
            EventLog(outputs.events, append=outputs.append), str(outputs.events), live=live, needs_picture=False
        )
    if recordings:
        yield Queued(Recording(recordings, watching.zones), str(outputs.record), live=live, needs_picture=True)
    if outputs.crops:
        crops = TrackCrops(outputs.crops, outputs.crops_per_track)
        yield Queued(crops, str(outputs.crops.folder), live=live, needs_picture=True)


def _check_files(paths: Sequence[Path], sources: Sequence[str]) -> None:
    taken = {Path(source).absolute().resolve() for source in sources if len(source) < 255}
    for path in paths:
        if path.resolve() in taken:
            raise UserError(f"{path} is a source or another output, and would be overwritten. Choose another name.")
        taken.add(path.resolve())
        if path != STANDARD_OUTPUT and not path.is_char_device() and not path.is_fifo():
            check_writable(path)

"""Scenes from a video or a camera without ground truth."""

import logging
import signal
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np

from edgecaps.data.tiles.pseudo_labels import PseudoLabels
from edgecaps.data.tiles.rejects import Rejects
from edgecaps.data.tiles.tile import Tile, TileSampler
from edgecaps.progress import spinner
from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.detectors.learned.cues import TrainingCues
from edgecaps_runtime.detectors.motion.detector import MotionDetector
from edgecaps_runtime.errors import PartialResult, UserError
from edgecaps_runtime.pipeline import Pipeline
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sources import Source
from edgecaps_runtime.system.signals import setting_on_signals

log = logging.getLogger(__name__)

CAMERA_SECONDS = 600
# For this many seconds at the start, the motion detector has no background model yet.
WARM_UP = 1.0
FEW_TRACKS = 10


def from_motion(
    sources: Sequence[Source], last: int | None, sampler: TileSampler, rejects: Rejects | None
) -> list[Tile]:
    labels = [_watch(source, number, last, sampler, rejects) for number, source in enumerate(sources)]
    name, tracks = sources[0].name + " and the rest" * (len(sources) > 1), sum(own.tracks for own in labels)
    advice = "Give a longer or busier video from a fixed camera, or one with truth."
    if not tracks:
        raise UserError(f"Nothing was seen to cross {name}, which is too little to learn from. {advice}")
    if tracks < FEW_TRACKS:
        log.warning("Few objects (%d) were seen to cross %s, so the detector may miss others. %s", tracks, name, advice)
    for tile in (tiles := sampler.tiles()):
        labels[tile.origin[0]].label(tile)
    return tiles


def _watch(
    source: Source, number: int, last: int | None, sampler: TileSampler, rejects: Rejects | None
) -> PseudoLabels:
    runner = Runner([source], Pipeline([CameraSetup(MotionDetector())]))
    labels, cues, enough = PseudoLabels(rejects), TrainingCues(), [signal.SIGINT] if source.live else []
    if source.live:
        log.info(
            "Watching for %s. Ctrl-C ends that sooner.", f"{last} frames" if last else f"{CAMERA_SECONDS // 60} minutes"
        )
    with (
        damage_as_warning(),
        setting_on_signals(runner.stop, *enough),
        closing(runner.results(last)) as results,
        spinner("Watching") as show,
    ):
        for result in results:
            frame = result.frame
            labels.add(result)
            pictures = cues(frame.image, frame.time)
            if frame.time >= WARM_UP:
                sampler.offer(pictures, np.array([found.box for found in result.objects]), (number, frame.index))
            show(f"{frame.time:.0f} seconds, {runner.stats.tracks} tracks")
            if source.live and not last and frame.time > CAMERA_SECONDS:
                break
    labels.finish()
    return labels


@contextmanager
def damage_as_warning() -> Iterator[None]:
    """Turns an error about lost frames into a warning.

    Lost frames only mean fewer examples, just as damaged images do in a set of images.
    """
    try:
        yield
    except PartialResult as damage:
        log.warning("%s", damage)

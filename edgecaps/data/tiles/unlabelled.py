"""Self-teaching: tiles from a video or a camera without ground truth, labelled by the motion detector."""

import logging
import signal
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing

import numpy as np
from scipy.ndimage import median_filter

from edgecaps.data.tiles import motion
from edgecaps.data.tiles.rejects import Rejects
from edgecaps.data.tiles.tile import Tile, TileSampler
from edgecaps.progress import spinner
from edgecaps_runtime.detectors.learned.cues import TrainingCues
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.boxes import centres, sizes
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sources import Source
from edgecaps_runtime.system.signals import setting_on_signals
from edgecaps_runtime.types import Array, Size

log = logging.getLogger(__name__)

WARM_UP = 1.0  # seconds, in which the motion detector has no background model yet
FEW_TRACKS = 10
# A box is steady if its sides are within this factor of their median over this many frames.
MAX_SIZE_RATIO, MEDIAN_FRAMES = 1.35, 9
# A box is usual if its log size is within this many standard deviations, each of which is at least MIN_LOG_SPREAD.
MAX_DEVIATIONS, MIN_LOG_SPREAD = 2.5, 0.12


class PseudoLabels:
    """The examples are the steady, usual boxes of tracks that travel. Those tracks' other boxes are ignored."""

    def __init__(self, rows: Array, rejected_tracks: list[int], frame: Size) -> None:
        """Each row holds a frame's index, a track, whether the box was detected and not only predicted, and the box."""
        self._frames = rows[:, 0]
        tracks = rows[:, 1]
        is_seen = rows[:, 2] > 0
        self._boxes = rows[:, 3:]
        by_track = defaultdict(list)
        for row, track in enumerate(tracks.tolist()):
            by_track[track].append(row)
        travels = np.zeros(len(rows), bool)
        is_steady = np.zeros(len(rows), bool)
        for own in by_track.values():
            boxes = self._boxes[own]
            size = np.sqrt(np.median(sizes(boxes), axis=0).prod())
            travels[own] = is_seen[own].sum() >= motion.MIN_FRAMES and motion.has_travelled(boxes, size)
            is_steady[own] = _is_steady(boxes)
        self._is_rejected = np.isin(tracks, rejected_tracks)
        self._is_wanted = travels & ~self._is_rejected
        is_clean = self._is_wanted & is_seen & is_steady
        self._is_example = is_clean & _is_usual(self._boxes, is_clean, frame)
        self._paths = motion.paths_of(self._boxes[self._is_wanted], frame)
        self.example_tracks = len(np.unique(tracks[self._is_example]))

    def label(self, tile: Tile) -> None:
        here = self._frames == tile.origin[1]
        tile.label(self._boxes[here & self._is_example], self._boxes[here & ~self._is_example & self._is_wanted])
        motion.ignore_unexplained(tile, self._paths, self._boxes[here & (self._is_example | self._is_rejected)])


def from_motion(
    sources: Sequence[Source], last: int | None, sampler: TileSampler, rejects: Rejects | None
) -> list[Tile]:
    labels = [_watch(source, number, last, sampler, rejects) for number, source in enumerate(sources)]
    tracks = sum(own.example_tracks for own in labels)
    name = sources[0].name if len(sources) == 1 else f"{sources[0].name} and the rest"
    advice = "Give a longer or busier video from a fixed camera, or one with truth."
    if not tracks:
        raise UserError(f"Nothing was seen to cross {name}, which is too little to learn from. {advice}")
    if tracks < FEW_TRACKS:
        log.warning("Few objects (%d) were seen to cross %s, so the detector may miss others. %s", tracks, name, advice)
    tiles = sampler.tiles()
    for tile in tiles:
        labels[tile.origin[0]].label(tile)
    return tiles


def _watch(
    source: Source, number: int, last: int | None, sampler: TileSampler, rejects: Rejects | None
) -> PseudoLabels:
    runner = Runner([source], motion.motion_pipeline())
    cues = TrainingCues()
    rows = []
    votes_to_reject = Counter[int]()
    size = Size(0, 0)
    if source.live:
        motion.announce_camera("Watching", last)
    signals = [signal.SIGINT] if source.live else []
    with (
        motion.damage_as_warning(),
        setting_on_signals(runner.stop, *signals),
        closing(runner.results(last)) as results,
        spinner("Watching") as show,
    ):
        for result in results:
            frame = result.frame
            height, width = frame.image.shape[:2]
            size = Size(max(width, size.width), max(height, size.height))
            for found in result.objects:
                rows.append((frame.index, found.track, not found.predicted, *found.inner_box))
                if rejects and not found.predicted:
                    votes_to_reject[found.track] += 1 if rejects.hold(frame, found.inner_box) else -1
            pictures = cues(frame.image, frame.time)
            if frame.time >= WARM_UP:
                sampler.offer(pictures, np.array([found.box for found in result.objects]), (number, frame.index))
            show(f"{frame.time:.0f} seconds, {runner.stats.tracks} tracks")
            if source.live and not last and frame.time > motion.CAMERA_SECONDS:
                break
    rejected = [track for track, votes in votes_to_reject.items() if votes > 0]
    return PseudoLabels(np.array(rows, float).reshape(-1, 7), rejected, size)


def _log_sides(boxes: Array) -> Array:
    # Adding 2 keeps a one-pixel change in a tiny box from looking like a large change in size.
    return np.asarray(np.log(sizes(boxes) + 2))


def _is_steady(track: Array) -> Array:
    sides = _log_sides(track)
    medians = median_filter(sides, (MEDIAN_FRAMES, 1), mode="nearest")
    return np.asarray((np.abs(sides - medians) < np.log(MAX_SIZE_RATIO)).all(axis=1))


def _is_usual(boxes: Array, is_clean: Array, frame: Size) -> Array:
    """Which boxes have a usual size for their vertical position, by a robust linear fit.

    This rejects two people who enter side by side, and so form one steady but wide box. A box at the frame's edge may
    be cut off, so it may be smaller than usual.
    """
    is_cut = ((boxes[:, :2] <= 1) | (boxes[:, 2:] >= np.subtract(frame, 2))).any(axis=1)
    fitted = known = is_clean & ~is_cut
    if known.sum() < motion.MIN_FRAMES:
        return is_clean
    heights = np.column_stack([centres(boxes)[:, 1], np.ones(len(boxes))])
    sides = _log_sides(boxes)
    for _ in range(3):
        errors = sides - heights @ np.linalg.lstsq(heights[fitted], sides[fitted], rcond=None)[0]
        errors -= np.median(errors[known], axis=0)
        errors /= np.maximum(1.48 * np.median(np.abs(errors[known]), axis=0), MIN_LOG_SPREAD)
        fitted = known & (np.abs(errors) < MAX_DEVIATIONS).all(axis=1)
    return np.asarray(fitted | (is_cut & (errors < MAX_DEVIATIONS).all(axis=1)))

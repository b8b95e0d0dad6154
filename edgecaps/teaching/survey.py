"""A first pass over a video with the motion detector, which finds what travels, and when."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgecaps.data.footage.frames import is_at_training_rate
from edgecaps.data.tiles.pseudo_labels import MIN_FRAMES, TRAVEL
from edgecaps.progress import spinner
from edgecaps.teaching.videos import Video
from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.detectors.motion.detector import MotionDetector
from edgecaps_runtime.imaging.boxes import centres, longer_sides
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.pipeline import Pipeline
from edgecaps_runtime.types import Array, Frame, Size

MOVER = np.dtype([("frame", np.int64), ("track", np.int64), ("box", np.float32, 4)])
EMPTY_WEIGHT = 0.05  # of a frame in which nothing moves. One object adds 1.
TRIAL_FRAMES, TRIAL_GAP = 4, 1.0  # The gap is in seconds.


@dataclass(frozen=True, eq=False)
class Survey:
    video: Video
    size: Size
    frames: Array  # [N, 3]: index, time and weight
    movers: Array  # of MOVER, in the order of their frames

    def movers_in(self, index: int) -> Array:
        return self.movers[slice(*self.movers["frame"].searchsorted([index, index + 1]))]


Trial = tuple[Survey, Frame]


def survey(videos: Sequence[Video], last: int | None) -> tuple[list[Survey], dict[Size, list[Trial]]]:
    """Returns a survey of each video, and a few busy frames of each frame size to try the teacher on."""
    surveys, trials, rng = [], defaultdict[Size, list[tuple[float, Trial]]](list), np.random.default_rng(0)
    for video in videos:
        one, ranked = _watch(video, last, rng)
        surveys.append(one)
        offered = trials[one.size] + [(rank, (one, frame)) for rank, frame in ranked]
        trials[one.size] = sorted(offered, key=lambda pair: pair[0])[:TRIAL_FRAMES]
    return surveys, {size: [trial for _, trial in ranked] for size, ranked in trials.items()}


def spread(surveys: Sequence[Survey], count: int, gaps: Sequence[float]) -> list[list[int]]:
    """Chooses up to `count` frames, more where more objects move, and in each video its gap in seconds apart."""
    weights = np.concatenate([one.frames[:, 2] for one in surveys])
    is_due = np.diff((count * weights.cumsum() / weights.sum() + 0.5).astype(int), prepend=0) > 0
    of_each = np.split(is_due, np.cumsum([len(one.frames) for one in surveys])[:-1])
    return [_apart(one.frames[due], gap) for one, due, gap in zip(surveys, of_each, gaps, strict=True)]


def has_travelled(boxes: Array) -> bool:
    """Returns whether a track's boxes go further than a leaf sways."""
    return bool(np.hypot(*np.ptp(centres(boxes), axis=0)) >= TRAVEL * np.median(longer_sides(boxes)))


def _watch(video: Video, last: int | None, rng: np.random.Generator) -> tuple[Survey, list[tuple[float, Frame]]]:
    pipeline, size = Pipeline([CameraSetup(MotionDetector())]), Size(1, 1)
    frames, tracks, movers = array("d"), defaultdict[int, list[tuple[object, ...]]](list), [np.zeros(0, MOVER)]
    trials, next_trial = list[tuple[float, Frame]](), 0.0
    with spinner(f"Finding what moves in {video.path.name}") as show:
        for frame in filter(is_at_training_rate, video.frames(last)):
            (result,) = pipeline.process([frame])
            # With the square root, quiet periods get some frames too.
            weight, size = EMPTY_WEIGHT + len(result.objects) ** 0.5, size_of(frame.image)
            frames.extend((frame.index, frame.time, weight))
            for found in result.objects:
                if found.counted and not found.predicted:
                    tracks[found.track].append((frame.index, found.track, found.inner_box))
            movers += [_travelling(tracks.pop(one.track, [])) for kind, one in result.changes if kind == "ended"]
            if frame.time >= next_trial:
                # The lowest of such ranks are a sample that favours busy frames.
                trials.append((rng.exponential() / weight**4, frame))
                trials = sorted(trials, key=lambda pair: pair[0])[:TRIAL_FRAMES]
                next_trial = frame.time + TRIAL_GAP
            show(f"{frame.time:.0f} seconds")
    rows = np.concatenate([*movers, *map(_travelling, tracks.values())])
    rows = rows[rows["frame"].argsort(kind="stable")]
    return Survey(video, size, np.array(frames).reshape(-1, 3), rows), trials


def _travelling(track: list[tuple[object, ...]]) -> Array:
    rows = np.array(track, MOVER)
    return rows if len(rows) >= MIN_FRAMES and has_travelled(rows["box"]) else rows[:0]


def _apart(frames: Array, gap: float) -> list[int]:
    chosen, previous = [], -np.inf
    for index, time, _ in frames.tolist():
        if time - previous >= gap - 1e-3:
            chosen.append(int(index))
            previous = time
    return chosen

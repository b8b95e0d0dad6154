"""A first pass over a video with the motion detector, which finds what travels, and when."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgecaps.data.tiles.motion import MIN_FRAMES, has_travelled, motion_pipeline
from edgecaps.progress import spinner
from edgecaps.teaching.videos import Video
from edgecaps_runtime.imaging.images import size_of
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
        start, stop = self.movers["frame"].searchsorted([index, index + 1])
        return self.movers[start:stop]


Trial = tuple[Survey, Frame]


def survey(videos: Sequence[Video], last: int | None) -> tuple[list[Survey], dict[Size, list[Trial]]]:
    """Returns a survey of each video, and a few busy frames of each frame size to try the teacher on."""
    rng = np.random.default_rng(0)
    surveys = []
    ranked = defaultdict[Size, list[tuple[float, Trial]]](list)
    for video in videos:
        one, frames = _watch(video, last, rng)
        surveys.append(one)
        ranked[one.size] = _lowest_ranks(ranked[one.size] + [(rank, (one, frame)) for rank, frame in frames])
    return surveys, {size: [trial for _, trial in own] for size, own in ranked.items()}


def spread(surveys: Sequence[Survey], count: int, gaps: Sequence[float]) -> list[list[int]]:
    """Chooses up to `count` frames, more where more objects move, and in each video its gap in seconds apart."""
    weights = np.concatenate([one.frames[:, 2] for one in surveys])
    is_due = np.diff((count * weights.cumsum() / weights.sum() + 0.5).astype(int), prepend=0) > 0
    of_each = np.split(is_due, np.cumsum([len(one.frames) for one in surveys])[:-1])
    return [_apart(one.frames[due], gap) for one, due, gap in zip(surveys, of_each, gaps, strict=True)]


def _watch(video: Video, last: int | None, rng: np.random.Generator) -> tuple[Survey, list[tuple[float, Frame]]]:
    pipeline = motion_pipeline()
    size = Size(1, 1)
    frames = array("d")
    tracks = defaultdict[int, list[tuple[object, ...]]](list)
    movers = [np.zeros(0, MOVER)]
    trials: list[tuple[float, Frame]] = []
    next_trial = 0.0
    with spinner(f"Finding what moves in {video.path.name}") as show:
        for frame in video.frames(last):
            (result,) = pipeline.process([frame])
            size = size_of(frame.image)
            weight = EMPTY_WEIGHT + len(result.objects) ** 0.5  # With the root, quiet periods get some frames too.
            frames.extend((frame.index, frame.time, weight))
            for found in result.objects:
                if found.counted and not found.predicted:
                    tracks[found.track].append((frame.index, found.track, found.inner_box))
            movers += [_travelling(tracks.pop(one.track, [])) for kind, one in result.changes if kind == "ended"]
            if frame.time >= next_trial:
                # The lowest of such ranks are a sample that favours busy frames.
                trials = _lowest_ranks([*trials, (rng.exponential() / weight**4, frame)])
                next_trial = frame.time + TRIAL_GAP
            show(f"{frame.time:.0f} seconds")
    rows = np.concatenate([*movers, *map(_travelling, tracks.values())])
    rows = rows[rows["frame"].argsort(kind="stable")]
    return Survey(video, size, np.array(frames).reshape(-1, 3), rows), trials


def _lowest_ranks(ranked: list[tuple[float, Any]]) -> list[tuple[float, Any]]:
    return sorted(ranked, key=lambda pair: pair[0])[:TRIAL_FRAMES]


def _travelling(track: list[tuple[object, ...]]) -> Array:
    rows = np.array(track, MOVER)
    return rows if len(rows) >= MIN_FRAMES and has_travelled(rows["box"]) else rows[:0]


def _apart(frames: Array, gap: float) -> list[int]:
    chosen = []
    previous = -np.inf
    for index, time, _ in frames.tolist():
        if time - previous >= gap - 1e-3:
            chosen.append(int(index))
            previous = time
    return chosen

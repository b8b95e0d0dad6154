"""Training and calibration crops, cut from footage at its ground truth boxes."""

import statistics
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from edgecaps.data.dataset import Sample
from edgecaps.data.footage.clips import Clip
from edgecaps.data.footage.frames import frames_of
from edgecaps.data.footage.linking import linked
from edgecaps.data.formats.boxes import random_empty_box
from edgecaps.data.formats.mot import NO_ID, TrueBox, Truth
from edgecaps.progress import progress_bar
from edgecaps_runtime.imaging.cropping import clip as clip_box
from edgecaps_runtime.imaging.cropping import full_size_crop
from edgecaps_runtime.imaging.frame_buffer import FrameBuffer
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Array, Box

# Neighbouring frames are nearly identical, so a class gets an equal share of MAX_CROPS, or MAX_CROPS_A_CLASS if more.
MAX_CROPS, MAX_CROPS_A_CLASS = 10_000, 500
MAX_SIDE = 256
MIN_CLIPS = 3  # Whole clips are held out for validation only if every class appears in this many.
MIN_CLIPS_WITHOUT_IDS = 10  # With fewer, one clip holds far more than the tenth of the objects that validation needs.
MIN_TRACKS = 5
STRETCHES = 10  # Boxes without ids are grouped by time, into this many parts of a clip.


def cut_footage(
    clips: Sequence[Clip], framing: Framing, frames: int, last: int | None, background: str | None, *, links: bool
) -> list[Sample]:
    """Returns crops of each class, spread evenly over the footage.

    To keep a split from leaking, each clip is a group if there are enough clips, and otherwise each track is.
    """
    truths = [clip.truth() for clip in clips]
    counts = [Counter(true.label for true in _counted(truth, last)) for truth in truths]
    totals = sum(counts, Counter[str | None]())
    links &= not all(truth.has_ids for truth in truths)
    fewest_clips = MIN_CLIPS_WITHOUT_IDS if links else MIN_CLIPS
    by_clip = all(sum(label in own for own in counts) >= fewest_clips for label in totals)
    if links and not by_clip:
        truths = _with_tracks(truths, last)
    if background:
        totals[background] += sum(len(_indices(truth, last)) for truth in truths)
    most = max(MAX_CROPS // max(len(totals), 1), MAX_CROPS_A_CLASS)
    seen: Counter[str | None] = Counter()

    def is_taken(label: str | None) -> bool:
        seen[label] += 1
        return seen[label] * most // totals[label] > (seen[label] - 1) * most // totals[label]

    samples = []
    with progress_bar("Cutting crops", len(clips)) as advance:
        for clip, truth in zip(clips, truths, strict=True):
            length = max(_indices(truth, last), default=-1) + 1
            buffer = FrameBuffer(frames)
            for frame in frames_of(clip, truth, length):
                buffer.add(frame.image, frame.time)
                boxes = truth.frames.get(frame.index, [])
                wanted = [(true.id, true.box, true.label) for true in boxes if true.counts and is_taken(true.label)]
                if background and boxes and is_taken(background):
                    empty = empty_box([true.box for true in boxes], frame.image, frame.index)
                    wanted += [(NO_ID, box, background) for box in empty]
                for identity, box, label in wanted:
                    part = f"stretch {frame.index * STRETCHES // length}" if identity == NO_ID else f"track {identity}"
                    group = clip.name if by_clip else f"{clip.name} {part}"
                    if inside := clip_box(box, frame.image):
                        read = partial(np.asarray, _crop(buffer.latest(), inside, framing, frame.pixel_aspect))
                        samples.append(Sample(read, f"{clip.name} frame {frame.index}", label, group))
            advance(1)
    return samples


def _with_tracks(truths: list[Truth], last: int | None) -> list[Truth]:
    """Links boxes without ids into tracks, unless most classes have too few objects to hold one out for validation."""
    tracked = [truth if truth.has_ids else linked(truth) for truth in truths]
    tracks: Counter[str | None] = Counter()
    for truth in tracked:
        objects = {(true.id, true.label) for true in _counted(truth, last)}
        tracks.update(label for _, label in objects)
    return tracked if tracks and statistics.median(tracks.values()) >= MIN_TRACKS else truths


def _indices(truth: Truth, last: int | None) -> list[int]:
    return [index for index in truth.frames if last is None or index < last]


def _counted(truth: Truth, last: int | None) -> list[TrueBox]:
    return [true for index in _indices(truth, last) for true in truth.frames[index] if true.counts]


def _crop(images: Sequence[Array], box: Box, framing: Framing, pixel_aspect: float) -> Array:
    """Returns a crop of shape [height, width, 3], or [frames, height, width, 3] if there are several images."""
    pictures = [full_size_crop(image, box, framing, pixel_aspect) for image in images]
    side = MAX_SIDE // len(images) ** 0.5
    for picture in pictures:
        picture.thumbnail((side, side))
    return np.array(pictures[0]) if len(pictures) == 1 else np.array([np.asarray(picture) for picture in pictures])


def empty_box(taken: Sequence[Box], image: Array, seed: int) -> list[Box]:
    """Returns a random square, as large as one of the `taken` boxes, that overlaps none of them, if it finds one."""
    width, height = size_of(image)
    fractions = [(x1 / width, y1 / height, x2 / width, y2 / height) for x1, y1, x2, y2 in taken]
    sides = [max(x2 - x1, y2 - y1) for x1, y1, x2, y2 in taken]
    box = random_empty_box(fractions, [(side / width, side / height) for side in sides], str(seed))
    return [(box[0] * width, box[1] * height, box[2] * width, box[3] * height)] if box else []

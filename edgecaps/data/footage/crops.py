"""Training and calibration crops, cut from footage at its ground truth boxes."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from edgecaps.data.dataset import Sample
from edgecaps.data.footage.clips import Clip
from edgecaps.data.footage.frames import frames_of
from edgecaps.data.footage.linking import linked
from edgecaps.data.formats.boxes import empty_place
from edgecaps.data.formats.mot import NO_ID, TrueBox, Truth
from edgecaps.progress import progress_bar
from edgecaps_runtime.imaging.cropping import clip as clip_box
from edgecaps_runtime.imaging.cropping import full_size_crop
from edgecaps_runtime.imaging.frame_buffer import FrameBuffer
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Array, Box

# Each class gets at most an equal share of MAX_CROPS, or MAX_CROPS_A_CLASS if that is more. Crops are limited because
# neighbouring frames are nearly identical.
MAX_CROPS, MAX_CROPS_A_CLASS = 10_000, 500
MAX_SIDE = 256
# Whole clips are held out for validation only if every class appears in at least this many clips.
MIN_CLIPS = 3
# This replaces MIN_CLIPS for ground truth without ids. With fewer clips, one clip holds far more than the tenth of the
# objects that validation needs.
MIN_CLIPS_WITHOUT_IDS = 10
MIN_TRACKS = 5
STRETCHES = 10


def cut_footage(
    clips: Sequence[Clip], framing: Framing, frames: int, last: int | None, background: str | None, *, links: bool
) -> list[Sample]:
    """Returns crops of each class, spread evenly over the footage.

    Each clip is a group if there are enough clips, and otherwise each track is. A group stays on one side of a split,
    which prevents data leakage. With `links`, boxes that have no ids are linked into tracks.
    """
    truths = [clip.truth() for clip in clips]
    counts = [
        Counter(true.label for _, boxes in _frames(truth, last) for true in boxes if true.counts) for truth in truths
    ]
    totals = sum(counts, Counter[str | None]())
    links &= not all(truth.has_ids for truth in truths)
    fewest_clips = MIN_CLIPS_WITHOUT_IDS if links else MIN_CLIPS
    by_clip = all(sum(label in own for own in counts) >= fewest_clips for label in totals)
    if links and not by_clip:
        truths = _with_tracks(truths, last)
    if background:
        totals[background] += sum(len(_frames(truth, last)) for truth in truths)
    most = max(MAX_CROPS // max(len(totals), 1), MAX_CROPS_A_CLASS)
    seen: dict[str | None, int] = defaultdict(int)

    def is_taken(label: str | None) -> bool:
        seen[label] += 1
        return seen[label] * most // totals[label] > (seen[label] - 1) * most // totals[label]

    samples = []
    with progress_bar("Cutting crops", len(clips)) as advance:
        for clip, truth in zip(clips, truths, strict=True):
            length = max((index + 1 for index, _ in _frames(truth, last)), default=0)
            history = FrameBuffer(frames)
            for frame in frames_of(clip, truth, length):
                index, image = frame.index, frame.image
                history.add(image, frame.time)
                boxes = truth.frames.get(index, [])
                wanted = [(true.id, true.box, true.label) for true in boxes if true.counts and is_taken(true.label)]
                if background and boxes and is_taken(background):
                    wanted += [
                        (NO_ID, box, background) for box in empty_box([true.box for true in boxes], image, index)
                    ]
                for identity, box, label in wanted:
                    part = f"stretch {index * STRETCHES // length}" if identity == NO_ID else f"track {identity}"
                    group = clip.name if by_clip else f"{clip.name} {part}"
                    if inside := clip_box(box, image):
                        read = partial(np.asarray, _crop(history.latest(), inside, framing, frame.pixel_aspect))
                        samples.append(Sample(read, f"{clip.name} frame {index}", label, group))
            advance(1)
    return samples


def _with_tracks(truths: list[Truth], last: int | None) -> list[Truth]:
    """Links the boxes of any ground truth without ids into tracks.

    The ground truth is returned unchanged if most classes have too few objects to hold out an object for validation.
    """
    tracked = [truth if truth.has_ids else linked(truth) for truth in truths]
    objects = {
        (clip, true.id, true.label)
        for clip, truth in enumerate(tracked)
        for _, boxes in _frames(truth, last)
        for true in boxes
        if true.counts
    }
    counts = Counter(label for *_, label in objects).values()
    return tracked if counts and statistics.median(counts) >= MIN_TRACKS else truths


def _frames(truth: Truth, last: int | None) -> list[tuple[int, list[TrueBox]]]:
    return [(index, boxes) for index, boxes in truth.frames.items() if last is None or index < last]


def _crop(images: Sequence[Array], box: Box, framing: Framing, pixel_aspect: float) -> Array:
    """Returns a crop of shape [height, width, 3], or [frames, height, width, 3] if there are several images."""
    pictures = [full_size_crop(image, box, framing, pixel_aspect) for image in images]
    for picture in pictures:
        picture.thumbnail((MAX_SIDE // len(images) ** 0.5,) * 2)
    return np.array(pictures[0]) if len(pictures) == 1 else np.array([np.asarray(picture) for picture in pictures])


def empty_box(taken: Sequence[Box], image: Array, seed: int) -> list[Box]:
    """Returns a random square that is as large as one of the `taken` boxes and overlaps none of them.

    The list is empty if no such square is found.
    """
    width, height = size_of(image)
    fractions = [(x1 / width, y1 / height, x2 / width, y2 / height) for x1, y1, x2, y2 in taken]
    sides = [max(x2 - x1, y2 - y1) for x1, y1, x2, y2 in taken]
    place = empty_place(fractions, [(side / width, side / height) for side in sides], str(seed))
    return [(place[0] * width, place[1] * height, place[2] * width, place[3] * height)] if place else []

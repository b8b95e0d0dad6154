"""Tiles from video with ground truth, and from pictures with boxes."""

import logging
from collections.abc import Sequence

import numpy as np

from edgecaps.data.footage.clips import Clip
from edgecaps.data.footage.frames import frames_of, is_at_training_rate
from edgecaps.data.formats.boxes import Picture
from edgecaps.data.tiles.tile import Tile, TileSampler
from edgecaps.progress import progress_bar
from edgecaps_runtime.detectors.learned.cues import TrainingCues
from edgecaps_runtime.errors import some
from edgecaps_runtime.imaging.colour import to_bgr
from edgecaps_runtime.imaging.images import DamagedImage, read_image, size_of

log = logging.getLogger(__name__)

# Objects stay in view for more than a frame. So if a smaller share of a clip's labelled frames is followed by another,
# the frames between were skipped in labelling, and are not known to be empty.
MIN_CONSECUTIVE_SHARE = 0.2


def from_footage(clips: Sequence[Clip], last: int | None, sampler: TileSampler) -> list[Tile]:
    truths = [clip.truth() for clip in clips]
    with progress_bar("Reading", len(clips)) as advance:
        for number, (clip, truth) in enumerate(zip(clips, truths, strict=True)):
            labelled = [index for index in truth.frames if index < (last or np.inf)]
            # Labelling may have stopped at the last box.
            length = max(labelled) + 1 if labelled else last or 2**62
            is_sparse = _is_sparse(sorted(labelled))
            cues = TrainingCues()
            for frame in frames_of(clip, truth, length):
                if not is_sparse and not is_at_training_rate(frame):
                    continue
                pictures = cues(frame.image, frame.time)
                boxes = truth.frames.get(frame.index, [])
                if boxes or not is_sparse:
                    sampler.offer(pictures, np.array([true.box for true in boxes]), (number, frame.index))
            advance(1)
    tiles = sampler.tiles()
    for tile in tiles:
        number, index = tile.origin
        boxes = truths[number].frames.get(index, [])
        counted = np.array([true.box for true in boxes if true.counts])
        tile.label(counted, np.array([true.box for true in boxes if not true.counts]))
    return tiles


def _is_sparse(indices: Sequence[int]) -> bool:
    if len(indices) < 2:
        return len(indices) == 1
    return bool(np.mean(np.diff(indices) == 1) < MIN_CONSECUTIVE_SHARE)


def from_pictures(pictures: Sequence[Picture], sampler: TileSampler) -> list[Tile]:
    labels = {}
    damaged = []
    with progress_bar("Reading", len(pictures)) as advance:
        for number, (path, marked, _) in enumerate(pictures):
            advance(1)
            try:
                image = to_bgr(read_image(path))
            except DamagedImage:
                damaged.append(str(path))
                continue
            boxes = np.array([box for box, _ in marked]).reshape(-1, 4) * np.tile(size_of(image), 2)
            # A box without a class marks a crowd, as COCO's `iscrowd` does.
            has_class = np.array([label is not None for _, label in marked], bool)
            labels[number] = boxes[has_class], boxes[~has_class]
            sampler.offer([image], boxes, (number, 0))
    if damaged:
        log.warning("%d pictures are missing or damaged, and were left out: %s.", len(damaged), some(damaged))
    tiles = sampler.tiles()
    for tile in tiles:
        tile.label(*labels[tile.origin[0]])
    return tiles

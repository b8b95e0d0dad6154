"""The detector's training tiles, which are cut from the frames that the teacher is shown."""

import logging
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from edgecaps.data.tiles.motion import ignore_unexplained, paths_of
from edgecaps.data.tiles.split import split
from edgecaps.data.tiles.tile import Tile, TileSampler, TileSet
from edgecaps.progress import progress_bar
from edgecaps.teaching.lesson import Examples, Lesson, TrackBoxes
from edgecaps.teaching.picture import Picture
from edgecaps.teaching.survey import Survey, spread
from edgecaps.teaching.trial import Ask
from edgecaps_runtime.detectors.learned.cues import TrainingCues
from edgecaps_runtime.detectors.learned.pyramid import MAX_LEVEL_SIDE
from edgecaps_runtime.imaging.boxes import centres, longer_sides, sizes
from edgecaps_runtime.types import Array, Size

log = logging.getLogger(__name__)

BUDGET = 1.2 * 2**30  # bytes of pixels
SMALL_QUANTILE = 0.1  # The teacher may miss objects that are smaller than this quantile of its sure boxes.


def ask_teacher(
    surveys: Sequence[Survey], pictures: Mapping[Size, Picture], most: int, ask: Ask, seed: int
) -> tuple[list[Lesson], list[Tile]]:
    """Asks the teacher about at most `most` frames, and keeps a sample of their tiles, unlabelled."""
    chosen = spread(surveys, most, [pictures[survey.size].gap for survey in surveys])
    total = sum(map(len, chosen))
    log.info("Asking the teacher about %d frames", total)
    sampler = TileSampler(BUDGET, np.random.default_rng(seed))
    lessons = []
    with progress_bar("Asking the teacher", total) as advance:
        for number, (survey, wanted) in enumerate(zip(surveys, map(set, chosen), strict=True)):
            cues = TrainingCues()
            picture = pictures[survey.size]
            labels = {}
            frames = survey.video.frames(max(wanted) + 1) if wanted else ()
            for frame in frames:
                own_cues = cues(frame.image, frame.time)
                if frame.index in wanted:
                    labels[frame.index] = ask(survey, frame, picture)
                    objects = np.vstack([labels[frame.index].sure.boxes, survey.movers_in(frame.index)["box"]])
                    sampler.offer(own_cues, objects, (number, frame.index))
                    advance(1)
            lessons.append(Lesson(survey, labels, picture.zoom))
    return lessons, sampler.tiles()


def labelled(tiles: list[Tile], lessons: Sequence[Lesson], tracked: Sequence[Mapping[int, TrackBoxes]] = ()) -> TileSet:
    """Gives the tiles their boxes and ignored pixels. `tracked` has the boxes of each video, by frame index."""
    examples = {}
    for number, lesson in enumerate(lessons):
        for index in lesson.labels:
            examples[number, index] = lesson.examples_in(index, tracked[number][index] if tracked else None)
    sure = np.vstack([labels.sure.boxes for lesson in lessons for labels in lesson.labels.values()])
    smallest = max(np.quantile(longer_sides(sure), SMALL_QUANTILE), *(lesson.smallest for lesson in lessons))

    @lru_cache(8)  # The tiles come video by video, so each level's mask is painted once.
    def paths(video: int, longest: float) -> Array:
        survey = lessons[video].survey
        boxes = survey.movers["box"]
        return paths_of(boxes[longer_sides(boxes) <= longest], survey.size)

    for tile in sorted(tiles, key=lambda tile: tile.origin[0]):
        own = examples[tile.origin]
        _label(tile, own)
        longest = tile.scale * MAX_LEVEL_SIDE
        if not tile.level or longest / 2 < smallest:
            ignore_unexplained(tile, paths(tile.origin[0], longest), np.vstack([own.boxes, own.others]))
    return TileSet(*split(tiles))


def _label(tile: Tile, examples: Examples) -> None:
    def fitting(boxes: Array) -> Array:
        """A larger object is found at a coarser level, and is background at this one."""
        return np.asarray(boxes[longer_sides(boxes) < 2 * MAX_LEVEL_SIDE * tile.scale])

    # The detector reports an object at its centre, so only the middle of a doubtful box is ignored.
    doubtful = fitting(examples.doubtful)
    reach = sizes(doubtful) / 4 + 2 * tile.scale
    middles = np.hstack([centres(doubtful) - reach, centres(doubtful) + reach])
    tile.label(examples.boxes, np.vstack([middles, fitting(examples.unlabelled)]))

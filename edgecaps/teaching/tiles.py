"""The detector's training scenes, which are cut from the frames that the teacher is shown."""

import logging
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from edgecaps.data.footage.frames import is_at_training_rate
from edgecaps.data.tiles.pseudo_labels import ignore_unexplained
from edgecaps.data.tiles.split import split
from edgecaps.data.tiles.tile import Tile, TileSampler, TileSet, paint
from edgecaps.progress import progress_bar
from edgecaps.teaching.examples import Examples, Sightings, examples_in
from edgecaps.teaching.lesson import Lesson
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


def read_tiles(
    surveys: Sequence[Survey], pictures: Mapping[Size, Picture], most: int, ask: Ask, seed: int
) -> tuple[list[Lesson], list[Tile]]:
    """Asks the teacher about at most `most` frames, and keeps a sample of their scenes, unlabelled."""
    chosen = spread(surveys, most, [pictures[survey.size].gap for survey in surveys])
    log.info("Asking the teacher about %d frames", sum(map(len, chosen)))
    sampler, lessons = TileSampler(BUDGET, np.random.default_rng(seed)), []
    with progress_bar("Asking the teacher", sum(map(len, chosen))) as advance:
        for number, (survey, wanted) in enumerate(zip(surveys, map(set, chosen), strict=True)):
            cues, picture, labels = TrainingCues(), pictures[survey.size], {}
            for frame in filter(is_at_training_rate, survey.video.frames(max(wanted) + 1) if wanted else ()):
                own_cues = cues(frame.image, frame.time)
                if frame.index in wanted:
                    labels[frame.index] = ask(survey, frame, picture)
                    objects = np.vstack([labels[frame.index].sure.boxes, survey.movers_in(frame.index)["box"]])
                    sampler.offer(own_cues, objects, (number, frame.index))
                    advance(1)
            lessons.append(Lesson(survey, labels, picture.zoom))
    return lessons, sampler.tiles()


def labelled(
    tiles: list[Tile], lessons: Sequence[Lesson], sightings: Sequence[Mapping[int, Sightings]] = ()
) -> TileSet:
    """Gives the scenes their boxes and ignored pixels. `sightings` are those of each video, by frame index."""
    examples = {
        (number, index): examples_in(lesson, index, sightings[number][index] if sightings else None)
        for number, lesson in enumerate(lessons)
        for index in lesson.labels
    }
    sure = np.vstack([labels.sure.boxes for lesson in lessons for labels in lesson.labels.values()])
    smallest = max(np.quantile(longer_sides(sure), SMALL_QUANTILE), *(lesson.smallest for lesson in lessons))
    paths = lru_cache(8)(_paths)  # The scenes come video by video, so each level's mask is painted once.
    for tile in sorted(tiles, key=lambda tile: tile.origin[0]):
        own, longest = examples[tile.origin], tile.scale * MAX_LEVEL_SIDE
        _label(tile, own)
        if not tile.level or longest / 2 < smallest:
            ignore_unexplained(tile, paths(lessons[tile.origin[0]].survey, longest), np.vstack([own.boxes, own.others]))
    return TileSet(*split(tiles))


def _paths(survey: Survey, longest: float) -> Array:
    """Returns a mask of the frame's pixels through which objects of up to `longest` pixels travelled."""
    mask, boxes = np.zeros(survey.size[::-1], bool), survey.movers["box"]
    paint(mask, boxes[longer_sides(boxes) <= longest], True)
    return mask


def _label(tile: Tile, examples: Examples) -> None:
    def fitting(boxes: Array) -> Array:
        """A larger object is found at a coarser level, and is background at this one."""
        return np.asarray(boxes[longer_sides(boxes) < 2 * MAX_LEVEL_SIDE * tile.scale])

    # The detector reports an object at its centre, so only the middle of a doubtful box is ignored.
    doubtful = fitting(examples.doubtful)
    reach = sizes(doubtful) / 4 + 2 * tile.scale
    middles = np.hstack([centres(doubtful) - reach, centres(doubtful) + reach])
    tile.label(examples.boxes, np.vstack([middles, fitting(examples.unlabelled)]))

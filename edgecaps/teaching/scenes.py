"""The detector's training scenes, which are the frames that the teacher was shown, with the teacher's boxes."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from edgecaps.data.footage.frames import is_at_training_rate
from edgecaps.data.scenes.pseudo_labels import ignore_unexplained
from edgecaps.data.scenes.scene import Scene, Scenes, SceneSampler
from edgecaps.data.scenes.split import split
from edgecaps.progress import progress_bar
from edgecaps.teaching.labels import Labels
from edgecaps.teaching.survey import Survey
from edgecaps_runtime.detectors.learned.cues import TrainingCues
from edgecaps_runtime.detectors.learned.pyramid import MAX_LEVEL_SIDE
from edgecaps_runtime.imaging.boxes import centres, longer_sides, sizes
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Array, Size

BUDGET = 1.2 * 2**30  # bytes of pixels
# The teacher may miss objects smaller than this quantile of the longer sides of its confident boxes.
SMALL_QUANTILE = 0.1


def scenes_of(surveys: Sequence[Survey], labels: Sequence[Mapping[int, Labels]], seed: int) -> Scenes:
    """Builds the training and validation scenes.

    `labels` has an entry for each video, which maps frame indices to labels.
    """
    sampler, frame_sizes = SceneSampler(BUDGET, np.random.default_rng(seed)), dict[tuple[int, int], Size]()
    with progress_bar("Reading", sum(map(len, labels))) as advance:
        for number, (survey, own) in enumerate(zip(surveys, labels, strict=True)):
            cues = TrainingCues()
            for frame in filter(is_at_training_rate, survey.video.frames(max(own) + 1) if own else ()):
                pictures = cues(frame.image, frame.time)
                if frame.index in own:
                    sampler.offer(pictures, own[frame.index].boxes, (number, frame.index))
                    frame_sizes[number, frame.index] = size_of(frame.image)
                    advance(1)
    sides = longer_sides(np.vstack([one.boxes for own in labels for one in own.values()]))
    smallest = np.quantile(sides, SMALL_QUANTILE)
    for scene in (scenes := sampler.scenes()):
        number, index = scene.origin
        _label(scene, known := labels[number][index])
        if not scene.level or scene.scale * MAX_LEVEL_SIDE / 2 < smallest:
            grid = (surveys[number].paths <= scene.scale * MAX_LEVEL_SIDE).view(np.uint8)
            paths = cv2.resize(grid, frame_sizes[scene.origin], interpolation=cv2.INTER_NEAREST).view(bool)
            ignore_unexplained(scene, paths, np.vstack([known.boxes, known.others]))
    return Scenes(*split(scenes))


def _label(scene: Scene, labels: Labels) -> None:
    """Gives a scene its boxes, and marks the pixels around the centre of each doubtful box as ignored.

    Only those pixels are marked, because the detector reports an object at its centre. A doubtful box is skipped if its
    longer side is at least 2 * MAX_LEVEL_SIDE of the scene's pixels, because the detector is trained to find such a
    large object only at a coarser pyramid level.
    """
    doubtful: Array = labels.doubtful[longer_sides(labels.doubtful) < 2 * MAX_LEVEL_SIDE * scene.scale]
    reach = sizes(doubtful) / 4 + 2 * scene.scale
    scene.label(labels.boxes, np.hstack([centres(doubtful) - reach, centres(doubtful) + reach]))

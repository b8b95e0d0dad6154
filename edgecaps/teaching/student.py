"""The student's two rounds: a detector from the teacher's boxes, and a better one from that detector's tracks."""

import logging
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edgecaps.data.load import TAUGHT_FILE
from edgecaps.data.tiles.tile import Tile, TileSet
from edgecaps.progress import progress_bar
from edgecaps.run_folder.folder import RunFolder
from edgecaps.teaching.crops import TaughtCrops
from edgecaps.teaching.lesson import Lesson, TrackBoxes
from edgecaps.teaching.sheet import sheet_of
from edgecaps.teaching.sorting import Sorting
from edgecaps.teaching.tiles import labelled
from edgecaps.training.detector.trainer import STARTING_WEIGHTS, DetectorTrainer
from edgecaps.training.distributed import DistributedContext
from edgecaps_runtime.detectors.learned.detector import LearnedDetector
from edgecaps_runtime.inference.onnx_runtime import OnnxRuntimeSession
from edgecaps_runtime.system.files import replacing

log = logging.getLogger(__name__)

# Between these limits, both rounds together get a training step for every BOXES_A_STEP sure boxes.
MIN_STEPS, MAX_STEPS, BOXES_A_STEP = 1100, 5000, 1.6
FIRST_SHARE = 0.36


@dataclass
class Student:
    run: RunFolder
    lessons: Sequence[Lesson]
    tiles: list[Tile]
    steps: int | None  # With None, they follow from the boxes, and training may stop early.
    seed: int
    context: DistributedContext

    def __post_init__(self) -> None:
        self._first_weights = self.run.path / "first.safetensors"
        self._track_boxes = self.run.path / "sightings.json"
        boxes = sum(lesson.sure_boxes for lesson in self.lessons)
        steps = self.steps or int(np.clip(boxes / BOXES_A_STEP, MIN_STEPS, MAX_STEPS))
        self._first_steps = max(round(FIRST_SHARE * steps), 1)
        self._second_steps = max(steps - self._first_steps, 1)

    def sort_tracks(self, classes: Sequence[str], teacher_name: str) -> dict[str, Any]:
        """Trains the first detector, and saves its tracks' crops and boxes.

        Returns the number of tracks in each folder of crops, and the shares of what travels, by kind.
        """
        run = self.run
        session = OnnxRuntimeSession(self._first_detector(), self._first_weights, threads=1)
        shutil.rmtree(run.crops, ignore_errors=True)
        crops = TaughtCrops(run.crops, classes, self.lessons)
        frames = sum(len(lesson.labels) for lesson in self.lessons)
        looks = Counter[str]()
        videos = []
        log.info("Following the objects, and naming each track by the teacher's votes")
        with closing(session), progress_bar("Following the objects", frames) as advance:
            for number, lesson in enumerate(self.lessons, 1):
                sorting = Sorting(lesson, f"{number}-{lesson.survey.video.path.stem}", crops)
                tracked = sorting.sort(LearnedDetector(session, self._first_weights), advance)
                videos.append({index: [boxes.tolist() for boxes in own] for index, own in tracked.items()})
                looks += sorting.looks
        run.write(self._track_boxes, {"videos": videos})
        # By this file, any later `train` on these crops chooses the same defaults as `teach` does.
        run.write(run.crops / TAUGHT_FILE, {"labels": "model-labelled", "teacher": teacher_name})
        with replacing(run.examples) as temporary:
            sheet_of(run.crops, classes, crops.background_folders).save(temporary)
        shares = {kind: round(looks[kind] / max(looks.total(), 1), 3) for kind in TrackBoxes._fields}
        return {"tracks": dict(crops.tracks), "travelling": shares}

    def train_second_detector(self) -> dict[str, Any]:
        tracked = []
        for video in self.run.read(self._track_boxes)["videos"]:
            tracked.append({int(index): _parse_track_boxes(kinds) for index, kinds in video.items()})
        trainer = self._trainer(labelled(self.tiles, self.lessons, tracked), self._second_steps, self._first_weights)
        return trainer.fit_and_write(self.run, {})

    def _first_detector(self) -> bytes:
        trainer = self._trainer(labelled(self.tiles, self.lessons), self._first_steps, STARTING_WEIGHTS)
        log.info("Training a first detector on the teacher's boxes, for up to %d steps", self._first_steps)
        trainer.fit(self._first_weights, {})
        return trainer.traced(trainer.validate()["threshold"])

    def _trainer(self, tiles: TileSet, steps: int, starting_weights: Path) -> DetectorTrainer:
        return DetectorTrainer(tiles, steps, self.seed, self.context, starting_weights, stops_early=not self.steps)


def _parse_track_boxes(kinds: list[Any]) -> TrackBoxes:
    return TrackBoxes(*(np.reshape(boxes, (-1, 4)) for boxes in kinds))

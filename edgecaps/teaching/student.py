"""The student's two rounds: a detector from the teacher's boxes, and a better one from that detector's tracks."""

import logging
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from edgecaps.data.load import TAUGHT_FILE
from edgecaps.data.tiles.tile import Tile, TileSet
from edgecaps.options.teaching import TeachOptions
from edgecaps.progress import progress_bar
from edgecaps.teaching.crops import TaughtCrops
from edgecaps.teaching.examples import Sightings
from edgecaps.teaching.lesson import Lesson
from edgecaps.teaching.sheet import sheet_of
from edgecaps.teaching.sorting import Sorting
from edgecaps.teaching.tiles import labelled
from edgecaps.teaching.workspace import Workspace
from edgecaps.training.checkpoint import load_tensors
from edgecaps.training.detector.trainer import STARTING_WEIGHTS, DetectorTrainer
from edgecaps.training.distributed import DistributedContext
from edgecaps_export.trace import trace_detector
from edgecaps_runtime.detectors.learned.detector import LearnedDetector
from edgecaps_runtime.detectors.learned.model import DetectorInfo
from edgecaps_runtime.inference.onnx_runtime import OnnxRuntimeSession
from edgecaps_runtime.system.files import write_bytes

log = logging.getLogger(__name__)

# Between these limits, both rounds together get a training step for every BOXES_A_STEP sure boxes.
MIN_STEPS, MAX_STEPS, BOXES_A_STEP = 1100, 5000, 1.6
FIRST_SHARE = 0.36


class Student:
    def __init__(
        self,
        work: Workspace,
        lessons: Sequence[Lesson],
        tiles: list[Tile],
        options: TeachOptions,
        context: DistributedContext,
    ) -> None:
        self._run, self._lessons, self._tiles = work.staged, lessons, tiles
        self._options, self._context = options, context
        self._first, self._sightings = self._run.path / "first.safetensors", self._run.path / "sightings.json"
        boxes = sum(lesson.sure_boxes for lesson in lessons)
        self._steps = options.steps or int(np.clip(boxes / BOXES_A_STEP, MIN_STEPS, MAX_STEPS))
        self._first_steps = max(round(FIRST_SHARE * self._steps), 1)

    def sort_tracks(self, classes: Sequence[str]) -> dict[str, Any]:
        """Trains the first detector, and saves its tracks' crops and boxes.

        Returns the number of tracks in each folder of crops, and the shares of what travels, by kind.
        """
        run, looks, sightings = self._run, Counter[str](), []
        session = OnnxRuntimeSession(self._first_detector(), self._first, threads=1)
        shutil.rmtree(run.crops, ignore_errors=True)
        crops, frames = TaughtCrops(run.crops, classes, self._lessons), sum(len(one.labels) for one in self._lessons)
        log.info("Following the objects, and naming each track by the teacher's votes")
        with closing(session), progress_bar("Following the objects", frames) as advance:
            for number, lesson in enumerate(self._lessons, 1):
                sorting = Sorting(lesson, f"{number}-{lesson.survey.video.path.stem}", crops)
                seen = sorting.sightings(LearnedDetector(session, self._first), advance)
                sightings.append({index: [boxes.tolist() for boxes in own] for index, own in seen.items()})
                looks += sorting.looks
        run.write(self._sightings, {"videos": sightings})
        run.write(run.crops / TAUGHT_FILE, {"labels": "model-labelled", "teacher": self._options.teacher})
        write_bytes(run.examples, sheet_of(run.crops, classes))
        shares = {kind: round(looks[kind] / max(looks.total(), 1), 3) for kind in Sightings._fields}
        return {"tracks": dict(crops.tracks), "travelling": shares}

    def second_trainer(self) -> tuple[DetectorTrainer, TileSet]:
        sightings = [
            {int(index): Sightings(*(np.reshape(boxes, (-1, 4)) for boxes in own)) for index, own in video.items()}
            for video in self._run.read(self._sightings)["videos"]
        ]
        tiles = labelled(self._tiles, self._lessons, sightings)
        steps = max(self._steps - self._first_steps, 1)
        return self._trainer(tiles, steps, self._first, self._run.detector_checkpoint), tiles

    def _first_detector(self) -> bytes:
        tiles = labelled(self._tiles, self._lessons)
        log.info("Training a first detector on the teacher's boxes, for up to %d steps", self._first_steps)
        trainer = self._trainer(tiles, self._first_steps, STARTING_WEIGHTS, self._first)
        trainer.fit(self._first, {})
        info = DetectorInfo(trainer.validate()["threshold"])
        model: bytes = trace_detector(trainer.network.cpu(), info, tiles.validation[0].pictures).SerializeToString()
        return model

    def _trainer(self, tiles: TileSet, steps: int, start: Path, checkpoint: Path) -> DetectorTrainer:
        options = self._options
        trainer = DetectorTrainer(tiles, steps, options.seed, self._context, stops_early=not options.steps)
        if checkpoint.exists():
            trainer.resume(*load_tensors(checkpoint))
        else:
            trainer.start_from(start)
        return trainer

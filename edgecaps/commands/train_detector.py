"""`edgecaps train-detector`"""

import hashlib
import logging
import os
from pathlib import Path
from typing import Any

import numpy as np

from edgecaps.commands.printing import print_json
from edgecaps.commands.process import keep_freed_memory, prepare_opencv
from edgecaps.data.tiles.load import load_tiles
from edgecaps.data.tiles.tile import TileSet
from edgecaps.options.training import TrainDetectorOptions
from edgecaps.run_folder.folder import RunFolder
from edgecaps.training.checkpoint import load_tensors
from edgecaps.training.detector.fitting import fit_detector
from edgecaps.training.detector.trainer import DetectorTrainer
from edgecaps.training.distributed import distributed_context
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import check_writable

log = logging.getLogger(__name__)

MIN_STEPS, MAX_STEPS, STEPS_PER_CLIP = 2000, 5000, 30


def train_detector(data: str | Path, **options: Any) -> dict[str, Any]:
    """Trains a detector, and returns what `edgecaps train-detector --json` prints.

    `options` are the command's flags, such as `out="run"`.
    """
    return train_detector_model(TrainDetectorOptions.parse(data=data, **options))


def train_detector_model(options: TrainDetectorOptions, starting_weights: Path | None = None) -> dict[str, Any]:
    run = RunFolder(options.out)
    resumes = _resumes(run, options)
    with distributed_context(options.device) as context:
        if context.size > 1:
            raise UserError("A detector trains in one process. Start it without torchrun.")
        tiles = load_tiles(options)
        groups, stored = load_tensors(run.detector_checkpoint) if resumes else ({}, {})
        notes: dict[str, Any] = {
            "steps": options.steps or stored.get("steps") or _steps(tiles),
            "scenes": _fingerprint(tiles, options),
        }
        # A camera gives different scenes each time, so its scenes are not compared with the checkpoint's fingerprint.
        same = notes if os.path.exists(options.data) else ["steps"]
        if any(stored[name] != notes[name] for name in same if name in stored):
            raise UserError(f"{run.path} began with other data or flags. Give the same, or --overwrite to start again.")
        trainer = DetectorTrainer(tiles, notes["steps"], options.seed, context)
        if resumes:
            trainer.resume(groups, stored)
        elif starting_weights:
            trainer.start_from(starting_weights)
        try:
            figures = fit_detector(trainer, tiles, run, notes)
        except KeyboardInterrupt:
            log.warning("Stopped. Go on with the same command and --resume.")
            raise
    files = {"run": str(run.path), "detector": str(run.detector), "examples": str(run.detector_examples)}
    return files | {"self_taught": tiles.is_self_taught} | figures


def _resumes(run: RunFolder, options: TrainDetectorOptions) -> bool:
    if options.resume and options.overwrite:
        raise UserError("--resume keeps a training and --overwrite replaces it. Give only one.")
    check_writable(run.detector if run.path.exists() else run.path)
    if options.resume and run.detector_checkpoint.exists():
        return True
    if run.detector.exists() and not options.overwrite:
        raise UserError(f"{run.path} already has a detector. Add --overwrite, or choose another --out.")
    if run.detector_checkpoint.exists() and not options.overwrite:
        raise UserError(f"{run.path} holds a detector's unfinished training. Add --resume or --overwrite.")
    return False


def _steps(tiles: TileSet) -> int:
    clips = len({tile.origin[0] for tile in tiles.training})
    return min(MIN_STEPS + STEPS_PER_CLIP * (clips - 1), MAX_STEPS)


def _fingerprint(tiles: TileSet, options: TrainDetectorOptions) -> str:
    boxes = np.vstack([tile.boxes for tile in tiles.training]).tobytes()
    return f"{hashlib.sha256(boxes).hexdigest()} {options.seed}"


def command(options: TrainDetectorOptions) -> None:
    """The detector learns from labelled boxes, or from the objects that move in unlabelled video. It is written to the
    run folder as detector.onnx.
    """

    keep_freed_memory()
    prepare_opencv()
    figures = train_detector_model(options)
    if options.as_json:
        print_json(figures)
        return
    against = "its own examples, which flatters it" if figures["self_taught"] else "the truth"
    print(
        f"{'Validation' if figures['held_out'] else 'On the frames that it was trained on'}, against {against}: "
        + "F1 {f1:.3f}, recall {recall:.1%}, precision {precision:.1%}".format(**figures)
    )
    print("It learnt from {boxes} boxes: see {examples}\nWrote {detector}".format(**figures))

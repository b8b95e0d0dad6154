"""The implementation of `train-detector`."""

import hashlib
import logging
import os
from pathlib import Path
from typing import Any

import numpy as np

from edgecaps.config.training import TrainDetectorOptions
from edgecaps.data.scenes.load import load_scenes
from edgecaps.data.scenes.scene import Scenes
from edgecaps.data.scenes.sheet import sheet_of
from edgecaps.data.scenes.stored import save_scenes
from edgecaps.run_folder import RunFolder
from edgecaps.training.checkpoint import load_tensors
from edgecaps.training.detector.trainer import DetectorTrainer
from edgecaps.training.distributed import distributed_context
from edgecaps_export.trace import trace_detector
from edgecaps_runtime.detectors.learned.model import DetectorInfo
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import check_writable, write_bytes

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
        scenes = load_scenes(options)
        groups, stored = load_tensors(run.detector_checkpoint) if resumes else ({}, {})
        notes: dict[str, Any] = {
            "steps": options.steps or stored.get("steps") or _steps(scenes),
            "scenes": _fingerprint(scenes, options),
        }
        # A camera gives different scenes each time, so its scenes are not compared with the checkpoint's fingerprint.
        same = notes if os.path.exists(options.data) else ["steps"]
        if any(stored[name] != notes[name] for name in same if name in stored):
            raise UserError(f"{run.path} began with other data or flags. Give the same, or --overwrite to start again.")
        trainer = DetectorTrainer(scenes, notes["steps"], options.seed, context)
        if resumes:
            trainer.resume(groups, stored)
        elif starting_weights:
            trainer.start_from(starting_weights)
        try:
            figures = fit_detector(trainer, scenes, run, notes)
        except KeyboardInterrupt:
            log.warning("Stopped. Go on with the same command and --resume.")
            raise
    files = {"run": str(run.path), "detector": str(run.detector), "examples": str(run.detector_examples)}
    return files | {"self_taught": scenes.is_self_taught} | figures


def fit_detector(trainer: DetectorTrainer, scenes: Scenes, run: RunFolder, notes: dict[str, Any]) -> dict[str, Any]:
    """Runs the remaining training steps, stores `notes` in each checkpoint, and writes the detector's files."""
    # An existing detector keeps its contact sheet of training examples until the new detector is complete.
    if not run.detector.exists():
        write_bytes(run.detector_examples, sheet_of(scenes.training))
    boxes = sum(len(scene.own_boxes) for scene in scenes.training)
    log.info(
        "Training %s: %d boxes in %d scenes (see %s), %d more scenes to validate on; %d steps on %s",
        *(run.detector, boxes, len(scenes.training), run.detector_examples, len(scenes.validation)),
        *(trainer.steps, trainer.device),
    )
    trainer.fit(run.detector_checkpoint, notes)
    figures = trainer.validate()
    model = trace_detector(trainer.network.cpu(), DetectorInfo(figures["threshold"]), scenes.validation[0].pictures)
    run.clear_detector_exports()
    save_scenes(run.detector_scenes, scenes)
    write_bytes(run.detector_examples, sheet_of(scenes.training))
    write_bytes(run.detector, model.SerializeToString())
    run.detector_checkpoint.unlink()
    return {"held_out": scenes.validation is not scenes.training, "boxes": boxes} | figures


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


def _steps(scenes: Scenes) -> int:
    clips = len({scene.origin[0] for scene in scenes.training})
    return min(MIN_STEPS + STEPS_PER_CLIP * (clips - 1), MAX_STEPS)


def _fingerprint(scenes: Scenes, options: TrainDetectorOptions) -> str:
    boxes = np.vstack([scene.boxes for scene in scenes.training]).tobytes()
    return f"{hashlib.sha256(boxes).hexdigest()} {options.seed}"

"""`edgecaps train-detector`"""

import hashlib
import os
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from edgecaps.commands.printing import print_json
from edgecaps.commands.process import keep_freed_memory, prepare_opencv
from edgecaps.data.tiles.load import load_tiles
from edgecaps.data.tiles.rejects import Rejects
from edgecaps.data.tiles.tile import TileSet
from edgecaps.options.base import CommandOptions, File, Flag, Last, Several, Text
from edgecaps.options.training import Count, Device, Seed
from edgecaps.run_folder.folder import RunFolder
from edgecaps.run_folder.resuming import advising_on_stop, check_resume_or_overwrite
from edgecaps.training.checkpoint import load_tensors
from edgecaps.training.detector.trainer import DetectorTrainer
from edgecaps.training.distributed import distributed_context
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.crop_files import REJECTED
from edgecaps_runtime.system.files import check_writable

MIN_STEPS, MAX_STEPS, STEPS_PER_CLIP = 2000, 5000, 30


class TrainDetectorOptions(CommandOptions):
    data: Annotated[
        Text,
        Flag(
            "The data to learn from: a video with MOT ground truth, or a YOLO or COCO set. Given an unlabelled "
            "video or a camera, the detector learns from the objects that move.",
            "DATA",
            argument=True,
        ),
    ]
    out: Annotated[File, Flag("The run folder to write detector.onnx to. It is created if it does not exist.", "DIR")]
    last: Last = None
    self_teach: Annotated[bool, Flag("Ignore any ground truth, and learn from the objects that move.")] = False
    crops: Annotated[
        File | None,
        Flag(
            "Learn from the objects that move, except those that resemble the rejected crops in this folder from "
            "`edgecaps collect`.",
            "DIR",
        ),
    ] = None
    reject: Annotated[
        Several[Text],
        Flag(
            "With --crops: a class in that folder that the detector should not find. Repeat the flag for several "
            "classes.",
            "NAME",
        ),
    ] = [REJECTED]
    steps: Annotated[
        Count | None, Flag("How many steps to train for. Default: 2,000 to 5,000, depending on the amount of data.")
    ] = None
    seed: Seed = 0
    device: Device = None
    resume: Annotated[bool, Flag("Continue the stopped training in --out.")] = False
    overwrite: Annotated[bool, Flag("Replace the detector in --out.")] = False


def train_detector(data: str | Path, **options: Any) -> dict[str, Any]:
    """Returns what `edgecaps train-detector --json` prints. `options` are its flags, such as `out="model"`."""
    return train_detector_model(TrainDetectorOptions.parse(data=data, **options))


def train_detector_model(options: TrainDetectorOptions, starting_weights: Path | None = None) -> dict[str, Any]:
    run = RunFolder(options.out)
    resumes = _resumes(run, options)
    with distributed_context(options.device) as context:
        if context.size > 1:
            raise UserError("A detector trains in one process. Start it without torchrun.")
        rejects = Rejects(options.crops, options.reject) if options.crops else None
        tiles = load_tiles(options.data, options.last, options.seed, rejects, self_teach=options.self_teach)
        stored = load_tensors(run.detector_checkpoint)[1] if resumes else {}
        steps = options.steps or stored.get("steps") or _default_steps(tiles)
        notes = {"steps": steps, "scenes": _fingerprint(tiles, options.seed)}
        compared = ["steps", "scenes"] if os.path.exists(options.data) else ["steps"]  # A camera's tiles always differ.
        if any(stored[name] != notes[name] for name in compared if name in stored):
            raise UserError(f"{run.path} began with other data or flags. Give the same, or --overwrite to start again.")
        if not resumes:
            run.detector_checkpoint.unlink(missing_ok=True)
        trainer = DetectorTrainer(tiles, steps, options.seed, context, starting_weights)
        with advising_on_stop("Go on with the same command and --resume."):
            figures = trainer.fit_and_write(run, notes)
    files = {"run": str(run.path), "detector": str(run.detector), "examples": str(run.detector_examples)}
    return files | {"self_taught": tiles.is_self_taught} | figures


def _resumes(run: RunFolder, options: TrainDetectorOptions) -> bool:
    check_resume_or_overwrite(options.resume, options.overwrite)
    check_writable(run.detector if run.path.exists() else run.path)
    if options.resume and run.detector_checkpoint.exists():
        return True
    if run.detector.exists() and not options.overwrite:
        raise UserError(f"{run.path} already has a detector. Add --overwrite, or choose another --out.")
    if run.detector_checkpoint.exists() and not options.overwrite:
        raise UserError(f"{run.path} holds a detector's unfinished training. Add --resume or --overwrite.")
    return False


def _default_steps(tiles: TileSet) -> int:
    clips = len({tile.origin[0] for tile in tiles.training})
    return min(MIN_STEPS + STEPS_PER_CLIP * (clips - 1), MAX_STEPS)


def _fingerprint(tiles: TileSet, seed: int) -> str:
    boxes = np.vstack([tile.boxes for tile in tiles.training]).tobytes()
    return f"{hashlib.sha256(boxes).hexdigest()} {seed}"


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
    subject = "Validation" if figures["held_out"] else "On the frames that it was trained on"
    against = "its own examples, which flatters it" if figures["self_taught"] else "the truth"
    scores = "F1 {f1:.3f}, recall {recall:.1%}, precision {precision:.1%}".format(**figures)
    print(f"{subject}, against {against}: {scores}")
    print("It learnt from {boxes} boxes: see {examples}\nWrote {detector}".format(**figures))

"""The implementation of `demo`, which uses clips from a motorway camera that ship with edgecaps."""

import logging
from pathlib import Path
from typing import Any

from edgecaps.api.evaluate import evaluate
from edgecaps.api.run import run_live
from edgecaps.api.train import train_model
from edgecaps.api.train_detector import train_detector_model
from edgecaps.config.live import RunOptions
from edgecaps.config.models import DemoOptions
from edgecaps.config.training import TrainDetectorOptions, TrainOptions
from edgecaps.run_folder import RunFolder
from edgecaps.teaching.crops import FRAMING
from edgecaps.training.detector.trainer import STARTING_WEIGHTS
from edgecaps_runtime.errors import UserError

log = logging.getLogger(__name__)

FOOTAGE = Path(__file__).parents[1] / "demo"
TRAINING, COUNTING, LINES = FOOTAGE / "train", FOOTAGE / "count.mp4", FOOTAGE / "count.toml"


def run_demo(options: DemoOptions) -> dict[str, Any]:
    run, annotated = RunFolder(options.out / "run"), options.out / "annotated.mp4"
    if any(file.exists() for file in run.files) and not _is_demo_run(run):
        raise UserError(f"{run.path} holds a run of your own, which the demo would replace. Choose another --out.")
    log.info("1/3 Training DirectCapsNet to name the vehicles in two clips of a motorway, from their boxes")
    quick = {"vlr": "12-28", "preset": "nano", "frames": 1, "flip": True, "refit": False, "epochs": options.epochs}
    train_model(TrainOptions.parse(data=TRAINING, out=run.path, overwrite=True, **quick), framing=FRAMING)

    log.info("2/3 Training a detector to find them")
    training = TrainDetectorOptions.parse(data=TRAINING, out=run.path, overwrite=True, steps=options.steps)
    train_detector_model(training, starting_weights=STARTING_WEIGHTS)

    log.info("3/3 Counting them in another 30 seconds")
    watching: dict[str, Any] = {"model": run.path, "backend": "onnxruntime"}
    outputs = {"events": options.out / "events.jsonl", "record": annotated, "overwrite": True}
    summary = run_live(RunOptions.parse(source=[str(COUNTING)], config=LINES, **watching, **outputs))
    figures = evaluate(data=COUNTING, threshold=0, **watching)
    return {
        "counts": summary["counts"],
        "recall": figures["recall"],
        "label_accuracy": figures["label_accuracy"],
        "fps": summary["fps"],
        "model": str(run.model),
        "video": str(annotated),
    }


def _is_demo_run(run: RunFolder) -> bool:
    """Returns whether the demo made this run. Demos of older versions trained on the built-in digits."""
    data = Path(run.read_record()["data"]) if run.record.exists() else Path()
    return data == Path("digits") or data.parent.parts[-2:] == FOOTAGE.parts[-2:]

"""`edgecaps demo`"""

import logging
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from edgecaps.commands.evaluate import evaluate
from edgecaps.commands.printing import print_json
from edgecaps.commands.process import keep_freed_memory, prepare_opencv
from edgecaps.commands.run import described, run_live
from edgecaps.commands.train import TrainOptions, train_model
from edgecaps.commands.train_detector import TrainDetectorOptions, train_detector_model
from edgecaps.options.base import CommandOptions, File, Flag
from edgecaps.options.cameras import RunOptions
from edgecaps.run_folder.folder import RunFolder
from edgecaps.teaching.crops import FRAMING
from edgecaps.training.detector.trainer import STARTING_WEIGHTS
from edgecaps_runtime.errors import UserError

log = logging.getLogger(__name__)

FOOTAGE = Path(__file__).parents[1] / "demo"
TRAINING, COUNTING, LINES = FOOTAGE / "train", FOOTAGE / "count.mp4", FOOTAGE / "count.toml"


class DemoOptions(CommandOptions):
    out: Annotated[File, Flag("The folder to write the demo's models and annotated video to.", "DIR")] = Path("demo")
    epochs: Annotated[int, Field(ge=1), Flag("How many epochs to train the recognizer for.")] = 8
    steps: Annotated[int, Field(ge=1), Flag("How many steps to train the detector for.")] = 600


def run_demo(options: DemoOptions) -> dict[str, Any]:
    run = RunFolder(options.out / "run")
    annotated = options.out / "annotated.mp4"
    if any(file.exists() for file in run.files) and not _is_demo_run(run):
        raise UserError(f"{run.path} holds a run of your own, which the demo would replace. Choose another --out.")
    log.info("1/3 Training DirectCapsNet to name the vehicles in two clips of a motorway, from their boxes")
    quick = {"vlr": "12-32", "preset": "nano", "frames": 1, "flip": True, "refit": False, "epochs": options.epochs}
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
    """The demo of older versions trains on the built-in digits."""
    data = Path(run.read_record()["data"]) if run.record.exists() else Path()
    return data == Path("digits") or data.parent.parts[-2:] == FOOTAGE.parts[-2:]


def command(options: DemoOptions) -> None:
    """The demo trains a recognizer and a detector on two clips of a real motorway. It then counts the vehicles by class
    in another 30 seconds, and writes an annotated video.
    """
    keep_freed_memory()
    prepare_opencv()
    figures = run_demo(options)
    if options.as_json:
        print_json(figures)
        return
    for name, kinds in figures["counts"].items():
        print(f"{name}: {described(kinds)}")
    print(
        "Of the vehicles that people marked there, {recall:.0%} were found and {label_accuracy:.0%} of those rightly "
        "named, at {fps:.0f} frames a second on the CPU".format(**figures)
    )
    print(f"Watch {figures['video']}")

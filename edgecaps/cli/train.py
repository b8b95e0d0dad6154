from typing import Any

from edgecaps.cli.accuracy import between, images, print_classes
from edgecaps.cli.output import print_json
from edgecaps.cli.process import keep_freed_memory, prepare_opencv
from edgecaps.config.training import TrainDetectorOptions, TrainOptions
from edgecaps_runtime.system.machine import is_leader


def train(options: TrainOptions) -> None:
    """Train a recognizer on labelled images or video.

    The recognizer is the network that classifies each object. It is written to the run folder as model.onnx.
    """
    from edgecaps.api.train import train_model

    keep_freed_memory()
    prepare_opencv()
    trained = train_model(options)
    if not is_leader():
        return
    if options.as_json:
        print_json({"run": str(trained.folder), "model": str(trained.model), **trained.outcome})
        return
    _print_validation(trained.outcome)
    _print_label_kinds(trained.outcome.get("labels"))
    print(f"Unknown below a score of {trained.outcome['threshold']:.3f}")
    print(f"Wrote {trained.model}")


def _print_validation(outcome: dict[str, Any]) -> None:
    top1, count = outcome["val_top1"], outcome["val_count"]
    if "val_classes" not in outcome:
        print("Not validated" if top1 is None else f"Validation top-1: {top1:.1%} of {count} images")
        return
    print_classes(outcome["val_classes"])
    print(
        f"Validation top-1: {top1:.1%} of {images(count, outcome['val_groups'])} "
        f"(95% interval: {between(outcome['val_top1_interval'])})"
    )
    if sizes := outcome.get("val_sizes"):
        print("By size: " + ", ".join("{top1:.1%} at {side} pixels".format(**row) for row in sizes))


def _print_label_kinds(labels: dict[str, int] | None) -> None:
    if not labels or not labels["train_guessed"] + labels["val_guessed"]:
        return
    print(
        "Trained on {train_checked} images with a person's label and {train_guessed} with a guess; "
        "validated on {val_checked} with a person's label and {val_guessed} with a guess".format(**labels)
    )
    if labels["val_guessed"]:
        print("So that top-1 shows agreement with guesses, not accuracy. Label more tracks with `edgecaps review`.")


def train_detector(options: TrainDetectorOptions) -> None:
    """Train a detector of tiny objects.

    The detector learns from labelled boxes, or from the objects that move in unlabelled video. It is written to the run
    folder as detector.onnx.
    """
    from edgecaps.api.train_detector import train_detector_model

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

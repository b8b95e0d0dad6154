"""`edgecaps eval`: scores a model on images, or the pipeline on video. Its flags are in options/evaluation.py."""

import logging
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from edgecaps.commands.printing import (
    MAX_CLASSES_SHOWN,
    between,
    images,
    percent,
    print_classes,
    print_json,
    print_table,
)
from edgecaps.commands.process import prepare_opencv
from edgecaps.data.dataset import Dataset, classes_of, group_numbers
from edgecaps.data.footage.clips import videos_in
from edgecaps.data.formats.folders import images_under
from edgecaps.data.load import find_footage, load_data
from edgecaps.evaluation.robustness import degraded
from edgecaps.evaluation.scoring import score
from edgecaps.evaluation.statistics import mcnemar, open_set
from edgecaps.inference.recognizer import Recognizer
from edgecaps.options.base import as_flag
from edgecaps.options.cameras import CameraOptions
from edgecaps.options.evaluation import EvalOptions
from edgecaps.protected import check_report
from edgecaps_runtime.errors import UserError, some

log = logging.getLogger(__name__)

_FOR_IMAGES = "vs", "size", "deform", "unknown", "background"
_FOR_FOOTAGE = "first", "last", "loose", "camera", *CameraOptions.model_fields
MAX_ERRORS_SHOWN = 10


def evaluate(model: str | Path, data: str | Path, **options: Any) -> dict[str, Any]:
    """Evaluates a model, and returns what `edgecaps eval --json` prints. `options` are the command's flags."""
    return _evaluate(EvalOptions.parse(model=model, data=data, **options))


def _evaluate(options: EvalOptions) -> dict[str, Any]:
    check_report(options.report)
    footage = find_footage(Path(options.data), "test") or _recording(Path(options.data))
    idle = _FOR_IMAGES if footage else _FOR_FOOTAGE
    if stray := [name for name in idle if options.was_flag(name)]:
        kind = "video" if footage else "images"
        raise UserError(f"{as_flag(stray[0])} does not apply to {kind}, as {options.data} is. Leave it out.")
    if not footage:
        return _evaluate_images(options)
    from edgecaps.evaluation.footage import evaluate_footage  # needs OpenCV

    figures, worst, slices = evaluate_footage(footage, options)
    if options.report:
        from edgecaps.reports.footage import write_footage_report

        write_footage_report(options.report, figures, worst, slices)
    return figures


def _recording(path: Path) -> Path | None:
    """A recorder may leave a thumbnail for each video. A folder with more images than that is a data set."""
    videos = len(videos_in(path)) if path.is_dir() else 0
    return path if videos and not any(islice(images_under(path), videos, None)) else None


def _evaluate_images(options: EvalOptions) -> dict[str, Any]:
    with Recognizer(options.model, options.backend) as recognizer:
        dataset = _of_known_classes(load_data(options.data, "test", background=options.background), recognizer.classes)
        scored = score(recognizer, degraded(dataset, options.size, deform=options.deform))
        asked = {"model": str(recognizer.path), "data": options.data, "size": options.size, "deformed": options.deform}
        figures = asked | scored.figures()
        if options.vs:
            with Recognizer(options.vs, options.backend) as other:
                other_right = score(other, replace(dataset, samples=scored.samples)).right
            test = mcnemar(scored.right, other_right, group_numbers(scored.samples))
            figures["vs"] = {"model": str(options.vs), "top1": float(other_right.mean()), **test}
        strangers = None
        if options.unknown:
            unknown = load_data(options.unknown, "test", labelled=False)
            strangers = score(recognizer, degraded(unknown, options.size)).best
            figures["unknown"] = open_set(scored.best, strangers, recognizer.info.threshold)
        if options.report:
            from edgecaps.reports.evaluation import write_evaluation_report

            write_evaluation_report(options.report, recognizer, scored, figures, strangers)
    return figures


def _of_known_classes(dataset: Dataset, classes: tuple[str, ...]) -> Dataset:
    known = set(classes)
    samples = [sample for sample in dataset.samples if sample.label in known]
    foreign = [label for label in classes_of(sample.label for sample in dataset.samples) if label not in known]
    if not samples:
        raise UserError(
            f"The labels of {dataset.name} ({some(foreign)}) are not among the model's ({some(list(classes))}). "
            "Classes are matched by name: rename them, or check the model."
        )
    if foreign:
        left_out = len(dataset.samples) - len(samples)
        log.warning("Left out %d images of classes that the model lacks: %s. See --unknown.", left_out, some(foreign))
    return replace(dataset, samples=samples)


def command(options: EvalOptions) -> None:
    """Given images, this measures the model alone. Given a video with ground truth, it measures the whole pipeline:
    detection, tracking and classification. Given a video with a tally in VIDEO.counts.csv, it checks the counts of the
    lines in --config. With --report, it needs no truth, and shows what crossed each line and what was counted.
    """
    prepare_opencv()
    figures = _evaluate(options)
    if options.as_json:
        print_json(figures)
        return
    if "top1" in figures:
        _print_images(figures)
    if "clips" in figures:
        _print_footage(figures)
    if "lines" in figures:
        _print_counts(figures)
    if options.report:
        print(f"Wrote {options.report}")


def _print_footage(figures: dict[str, Any]) -> None:
    classes = sorted(figures["classes"], key=lambda row: row["recall"] * row["label_accuracy"])[:MAX_CLASSES_SHOWN]
    rows = [[row["label"], row["count"], percent(row["recall"]), percent(row["label_accuracy"])] for row in classes]
    print_table(["class", "boxes", "found", "of those, named"], rows)
    print(
        "\nF1 {f1:.3f}: recall {recall:.1%}, precision {precision:.1%}, over {frames} frames\n"
        "Of {true_boxes} true boxes, {missed} were missed and {misnamed} misnamed or unknown; {false} were false\n"
        "With the label right too, F1 {named_f1:.3f}".format(**figures)
    )
    print(
        f"Of the boxes found, {figures['label_accuracy']:.1%} were named rightly "
        f"({between(figures['label_accuracy_interval'])}, over {figures['groups']} clips or objects)"
    )
    if "idf1" in figures:
        line = "IDF1 {idf1:.3f}: {objects} objects had {tracks} tracks, and changed track {switches} times"
        print(line.format(**figures))


def _print_counts(figures: dict[str, Any]) -> None:
    if "clips" in figures:
        print()
    rows = []
    for line in figures["lines"]:
        rows.append([line["name"], line["direction_name"], "all", line["counted"], line["true"]])
        rows += [["", "", row["label"], row["counted"], row["true"]] for row in line["classes"]]
    headings = ["line", "direction", "class", "counted"] + ([] if rows[0][-1] is None else ["true"])
    print_table(headings, (row[: len(headings)] for row in rows), text_columns=3)
    crossings = figures.get("crossings")
    if not crossings:
        return
    print(
        "\nOf {true} true crossings, {missed} were missed, and {extra} more were counted: F1 {f1:.3f}\n"
        "With the label right too, F1 {named_f1:.3f}".format(**crossings)
    )
    for error in crossings["errors"][:MAX_ERRORS_SHOWN]:
        print("  {kind} at {seconds:.1f} s: {line} {direction}".format(**error))
    if len(crossings["errors"]) > MAX_ERRORS_SHOWN:
        print("  --report and --json list them all.")


def _print_images(figures: dict[str, Any]) -> None:
    print_classes(figures["classes"])
    print(
        f"Top-1 {percent(figures['top1'])} ({between(figures['top1_interval'])}), "
        f"top-5 {percent(figures['top5'])}, on {images(figures['count'], figures['groups'])}"
    )
    if other := figures.get("vs"):
        print(
            f"{other['model']}: top-1 {percent(other['top1'])}. It alone is right on {other['only_other_right']} "
            f"images, and this model alone on {other['only_this_right']}: McNemar's p = {other['p_value']:.3g}"
        )
    if strangers := figures.get("unknown"):
        _print_strangers(strangers)


def _print_strangers(strangers: dict[str, Any]) -> None:
    choices = {"the model's": strangers, "for 95% of known": strangers["at_95_percent_known"]}
    choices |= {f"for {row['target']:.0%} of strangers": row for row in strangers["thresholds"]}
    rows = [
        [name, f"{row['threshold']:.4f}", percent(row["strangers_accepted"]), percent(row["known_accepted"])]
        for name, row in choices.items()
    ]
    print()
    print_table(["threshold", "", f"of {strangers['count']} strangers, accepted", "known accepted"], rows)

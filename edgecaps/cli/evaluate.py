from collections.abc import Iterator
from typing import Any

from edgecaps.cli.accuracy import MAX_CLASSES_SHOWN, between, images, print_classes
from edgecaps.cli.output import percent, print_json, print_table
from edgecaps.cli.process import prepare_opencv
from edgecaps.config.models import EvalOptions

MAX_ERRORS_SHOWN = 10


def evaluate(options: EvalOptions) -> None:
    """Measure accuracy on labelled images or video.

    Given images, this measures the model alone. Given a video with ground truth, it measures the whole pipeline:
    detection, tracking and classification. Given a video with a tally in VIDEO.counts.csv, it checks the counts of the
    lines in --config.
    """
    from edgecaps.api.evaluate import evaluate_model

    prepare_opencv()
    figures = evaluate_model(options)
    if options.as_json:
        print_json(figures)
        return
    for key, print_part in ("top1", _print_images), ("clips", _print_footage), ("lines", _print_counts):
        if key in figures:
            print_part(figures)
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
        print(
            "IDF1 {idf1:.3f}: {objects} objects had {tracks} tracks, and changed track {switches} times".format(
                **figures
            )
        )


def _print_counts(figures: dict[str, Any]) -> None:
    if "clips" in figures:
        print()
    print_table(["line", "direction", "class", "counted", "true"], _line_rows(figures["lines"]), text_columns=3)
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


def _line_rows(lines: list[dict[str, Any]]) -> Iterator[list[object]]:
    for line in lines:
        yield [line["name"], line["direction"], "all", line["counted"], line["true"]]
        yield from (["", "", own["label"], own["counted"], own["true"]] for own in line["classes"])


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
    print()
    print_table(
        ["threshold", "", f"of {strangers['count']} strangers, accepted", "known accepted"],
        [
            [name, f"{row['threshold']:.4f}", percent(row["strangers_accepted"]), percent(row["known_accepted"])]
            for name, row in choices.items()
        ],
    )

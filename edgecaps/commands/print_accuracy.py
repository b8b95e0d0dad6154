"""The formatting of top-1 accuracy and its confidence interval, which `train` and `eval` share."""

from typing import Any

from edgecaps.commands.printing import percent, print_table

MAX_CLASSES_SHOWN = 20


def print_classes(classes: list[dict[str, Any]]) -> None:
    if len(classes) > MAX_CLASSES_SHOWN:
        print(f"The weakest {MAX_CLASSES_SHOWN} of {len(classes)} classes; --json has them all.")
        classes = sorted(classes, key=lambda row: row["top1"])[:MAX_CLASSES_SHOWN]
    counts = ["count", "groups"] if any(row["groups"] < row["count"] for row in classes) else ["count"]
    rows = [
        [row["label"], *(row[name] for name in counts), percent(row["top1"]), between(row["top1_interval"])]
        for row in classes
    ]
    print_table(["class", "images", *counts[1:], "top-1", "95% interval"], rows)
    print()


def between(ends: tuple[float, float]) -> str:
    return f"{ends[0]:.1%} to {ends[1]:.1%}"


def images(count: int, groups: int) -> str:
    return f"{count} images" + f" in {groups} group{'s' * (groups != 1)}" * (groups < count)

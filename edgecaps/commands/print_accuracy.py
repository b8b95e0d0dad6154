"""The formatting of top-1 accuracy and its confidence interval, which `train` and `eval` share."""

from typing import Any

from edgecaps.commands.printing import percent, print_table

MAX_CLASSES_SHOWN = 20


def print_classes(classes: list[dict[str, Any]]) -> None:
    if len(classes) > MAX_CLASSES_SHOWN:
        print(f"The weakest {MAX_CLASSES_SHOWN} of {len(classes)} classes; --json has them all.")
        classes = sorted(classes, key=lambda row: row["top1"])[:MAX_CLASSES_SHOWN]
    has_groups = any(row["groups"] < row["count"] for row in classes)
    counts = {"images": "count", "groups": "groups"} if has_groups else {"images": "count"}  # headings and their keys
    rows = [
        [row["label"], *(row[key] for key in counts.values()), percent(row["top1"]), between(row["top1_interval"])]
        for row in classes
    ]
    print_table(["class", *counts, "top-1", "95% interval"], rows)
    print()


def between(ends: tuple[float, float]) -> str:
    return f"{ends[0]:.1%} to {ends[1]:.1%}"


def images(count: int, groups: int) -> str:
    if groups >= count:
        return f"{count} images"
    return f"{count} images in {groups} {'group' if groups == 1 else 'groups'}"

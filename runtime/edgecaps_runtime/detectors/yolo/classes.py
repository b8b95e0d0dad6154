"""Conversion of the values of --detector-class to a model's class numbers."""

from collections.abc import Mapping, Sequence

from edgecaps_runtime.detectors.yolo.layouts import literal
from edgecaps_runtime.errors import UserError, some

_COCO = (
    "person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat", "traffic light",
    "fire hydrant", "stop sign", "parking meter", "bench", "bird", "cat", "dog", "horse", "sheep", "cow", "elephant",
    "bear", "zebra", "giraffe", "backpack", "umbrella", "handbag", "tie", "suitcase", "frisbee", "skis", "snowboard",
    "sports ball", "kite", "baseball bat", "baseball glove", "skateboard", "surfboard", "tennis racket", "bottle",
    "wine glass", "cup", "fork", "knife", "spoon", "bowl", "banana", "apple", "sandwich", "orange", "broccoli",
    "carrot", "hot dog", "pizza", "donut", "cake", "chair", "couch", "potted plant", "bed", "dining table", "toilet",
    "tv", "laptop", "mouse", "remote", "keyboard", "cell phone", "microwave", "oven", "toaster", "sink",
    "refrigerator", "book", "clock", "vase", "scissors", "teddy bear", "hair drier", "toothbrush",
)  # fmt: skip


def class_names(metadata: Mapping[str, str], count: int) -> list[str]:
    """A model with 80 classes and no stored names gets COCO's. Any other class without a name gets its number."""
    stored = literal(metadata, "names")
    if isinstance(stored, dict):
        names = list(stored.values())
    elif stored:
        names = list(stored)
    else:
        names = list(_COCO) if count == len(_COCO) else []
    return [str(names[number] if number < len(names) else number) for number in range(count)]


def class_numbers(wanted: Sequence[str], names: Sequence[str], model: object) -> list[int]:
    """An empty `wanted` means all. A name takes precedence over a number, because a class may be named "7"."""
    numbers = {str(number): number for number in range(len(names))}
    numbers |= {name.casefold(): number for number, name in enumerate(names)}
    if unknown := [text for text in wanted if text.strip().casefold() not in numbers]:
        raise UserError(
            f"{model} has no class {some(unknown)}. It has: {some(list(names), 80)}. "
            f"Give --detector-class once for each name, or for each number from 0 to {len(names) - 1}."
        )
    return list(dict.fromkeys(numbers[text.strip().casefold()] for text in wanted)) or list(range(len(names)))

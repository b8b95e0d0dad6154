"""From what a user types after --detector-class to a model's class numbers."""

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


def class_numbers(wanted: Sequence[str], metadata: Mapping[str, str], count: int | None, model: object) -> list[int]:
    """A name wins over a number, since a class may be called 7. A file with no names and 80 classes has COCO's."""
    stored = literal(metadata, "names")
    names = list(stored.values() if isinstance(stored, dict) else stored or (_COCO if count == len(_COCO) else []))
    numbers = {str(number): number for number in range(count or len(names))}
    numbers |= {str(name).casefold(): number for number, name in enumerate(names)}
    if unknown := [text for text in wanted if text.strip().casefold() not in numbers]:
        known = f"It has: {some(list(map(str, names)), 80)}" if names else "It names none"
        raise UserError(
            f"{model} has no class {some(unknown)}. {known}. "
            f"Give --detector-class once for each name, or for each number from 0 to {(count or len(names)) - 1}."
        )
    return [numbers[text.strip().casefold()] for text in wanted]

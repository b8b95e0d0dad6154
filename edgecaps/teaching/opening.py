"""The opening of a teacher by its name."""

from pathlib import Path

from edgecaps.teaching.teacher import Teacher
from edgecaps.training.distributed import DistributedContext
from edgecaps_runtime.errors import UserError


def open_teacher(name: str, context: DistributedContext) -> Teacher:
    if name.lower().endswith(".onnx"):
        from edgecaps.teaching.yolo_teacher import YoloTeacher

        return YoloTeacher(Path(name), cuda=context.device.type == "cuda")
    try:
        from edgecaps.teaching.hub_teacher import HubTeacher
    except ImportError as error:
        raise UserError(
            f"The teacher {name} needs a package that cannot be imported ({error}). "
            "Run: pip install '.[teach]' in your clone of edgecaps, or give a YOLO model: --teacher FILE.onnx"
        ) from error
    return HubTeacher(name, context.device)

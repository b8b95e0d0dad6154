"""Reading of a model file, with a specific error for each wrong kind of file."""

from pathlib import Path

from edgecaps_runtime.errors import UserError

MAX_BYTES = 2**31 - 1  # ONNX's own limit for one file
_PICKLE_STARTS = (b"PK\x03\x04", b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")


class BadModel(UserError):
    """An error in the model file itself, which trying another backend would not fix."""


def read_model(path: Path) -> bytes:
    if not path.is_file():
        raise UserError(f"{path} does not exist. Give a run folder, an .onnx or an .engine file.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is past the limit of 2 GB for a model. Check that it is the right file.")
    content = path.read_bytes()
    if content.startswith(_PICKLE_STARTS):
        raise UserError(
            f"{path} is a pickled checkpoint or an archive, which edgecaps never opens. "
            "Give a run folder or its model.onnx."
        )
    return content


def damaged_model(name: object) -> BadModel:
    return BadModel(f"{name} is truncated or not an ONNX model. Copy it again, or give a run folder's model.onnx.")

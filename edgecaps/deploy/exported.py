"""What the exports of a recognizer and of a detector share: the choice of the file to write, and the outcome."""

from dataclasses import dataclass
from pathlib import Path

from edgecaps.protected import check_model_output
from edgecaps_export.gate import Row
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import check_writable


@dataclass(frozen=True)
class DetectorRow:
    name: str
    size: int  # bytes
    f1: float
    passed: bool


@dataclass(frozen=True)
class ExportedDetector:
    model: Path
    engine: Path | None
    rows: list[DetectorRow]  # of the accuracy gate's table, and empty if nothing was converted


@dataclass(frozen=True)
class Exported:
    model: Path  # the recognizer, or the detector if there is no recognizer
    engine: Path | None
    rows: list[Row]  # of the accuracy gate's table
    held_out: int  # The gate judged this many crops that training never saw. With 0, accuracy was not checked.
    detector: ExportedDetector | None = None
    trained_on: int = 0  # Without unseen crops, the gate measured agreement with FP32 on this many training crops.
    bundle: Path | None = None


def choose_target(source: Path, out: Path | None, new_precision: str | None, noun: str) -> Path:
    """Returns a file that is safe to write. `new_precision` is None if `source` is not converted."""
    target = out or (source.with_suffix(f".{new_precision}.onnx") if new_precision else source)
    if target.suffix != ".onnx" or (new_precision and target.resolve() == source.resolve()):
        raise UserError(f"Cannot write the {noun} to {target}. Give --out a name of its own that ends in .onnx.")
    if target != source:
        check_model_output(target, source)
        check_writable(target)
    return target

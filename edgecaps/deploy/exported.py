"""What the exports of a recognizer and of a detector share: the file to write, its engine, and the outcome."""

from dataclasses import dataclass
from pathlib import Path

from edgecaps.options.export import ExportOptions
from edgecaps.progress import spinner
from edgecaps.protected import check_model_output
from edgecaps_export.builder import BuildOptions, Ranges, build_engine
from edgecaps_export.gate import Row
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference import Tensors
from edgecaps_runtime.inference.tensorrt.nvidia import TensorRT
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


def choose_target(source: Path, out: Path | None, precision: str, wanted: str | None) -> tuple[Path, str | None]:
    """Returns a file that is safe to write, and the precision to convert `source` to, if it is not the `wanted` one."""
    new_precision = None if wanted == precision else wanted
    if new_precision and precision != "fp32":
        raise UserError(f"{source} is already {precision}. Make {new_precision} from the FP32 model that it came from.")
    target = out or (source.with_suffix(f".{new_precision}.onnx") if new_precision else source)
    if target.suffix != ".onnx" or (new_precision and target.resolve() == source.resolve()):
        raise UserError(f"Cannot write the model to {target}. Give --out a name of its own that ends in .onnx.")
    if target != source:
        check_model_output(target, source)
        check_writable(target)
    return target, new_precision


def build_beside(written: Path, options: ExportOptions, ranges: Ranges, samples: Tensors | None = None) -> Path:
    """Builds the engine of an ONNX file, and returns its path."""
    try:
        TensorRT.find()
    except UserError as error:
        raise UserError(
            f"{written} is written, but no engine: {error}\n"
            f"Or copy it to the device and run there: edgecaps export {written.name} --trt"
        ) from error
    engine = written.with_suffix(".engine")
    max_batch = 1 if ranges else options.max_batch  # A detector takes one frame, of any size in its `ranges`.
    with spinner(f"Building {engine}") as on_phase:
        build_engine(written, engine, BuildOptions(max_batch, options.workspace_mb, on_phase, ranges), samples)
    return engine

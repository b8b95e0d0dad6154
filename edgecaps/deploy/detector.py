"""The implementation of `export` for a learnt detector."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx

from edgecaps.data.tiles.stored import read_tiles
from edgecaps.data.tiles.tile import Tile
from edgecaps.evaluation.detections import figures_at, judge
from edgecaps.options.export import ExportOptions
from edgecaps.progress import spinner
from edgecaps.protected import check_model_output
from edgecaps.run_folder.folder import RunFolder
from edgecaps_export.builder import BuildOptions, build_engine
from edgecaps_export.convert import GateFailed
from edgecaps_export.detector import convert_detector, frame_ranges
from edgecaps_export.graphs import convolutions, metadata_of, read_graph
from edgecaps_runtime.detectors.learned.model import MAPS, DetectorInfo, feeds_of
from edgecaps_runtime.detectors.learned.peaks import decode
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference.onnx_runtime import OnnxRuntimeSession
from edgecaps_runtime.system.files import check_writable, write_bytes
from edgecaps_runtime.types import Array

log = logging.getLogger(__name__)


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
    # These are the rows of the accuracy gate's table. There are none if nothing was converted.
    rows: list[DetectorRow]


def export_detector(source: Path, out: Path | None, options: ExportOptions) -> ExportedDetector:
    model, rows = read_graph(source), list[DetectorRow]()
    info = DetectorInfo.of(metadata_of(model), source)
    converts = options.precision not in (None, info.precision)
    if converts and info.precision != "fp32":
        raise UserError(f"{source} is already {info.precision}. Convert the FP32 detector that it came from.")
    target = out or (source.with_suffix(f".{options.precision}.onnx") if converts else source)
    if target.suffix != ".onnx" or (converts and target.resolve() == source.resolve()):
        raise UserError(f"Cannot write the detector to {target}. Give --out a name of its own that ends in .onnx.")
    if target != source:
        check_model_output(target, source)
        check_writable(target)
        if converts:
            with spinner(f"Converting the detector to {options.precision}"):
                model, rows = _convert_within_gate(model, info, RunFolder(source.parent), options)
        write_bytes(target, model.SerializeToString())
    exported = ExportedDetector(target, None, rows)
    if not options.trt:
        return exported
    with spinner("Building the detector's engine") as on_phase:
        build = BuildOptions(1, options.workspace_mb, on_phase, frame_ranges(model, target))
        build_engine(target, target.with_suffix(".engine"), build)
    return replace(exported, engine=target.with_suffix(".engine"))


def _convert_within_gate(
    original: onnx.ModelProto, info: DetectorInfo, run: RunFolder, options: ExportOptions
) -> tuple[onnx.ModelProto, list[DetectorRow]]:
    """Returns the first conversion that loses at most `max_drop` points of F1 on the run's held-out scenes.

    The second value has a row of results for each model that was tried, starting with the FP32 model.
    """
    tiles, precision = read_tiles(run.detector_tiles), str(options.precision)
    # Calibration needs all pictures to have the same size.
    height, width = np.max([tile.ignored.shape for tile in tiles.training], axis=0)
    calibration = [feeds_of([_padded(one, height, width) for one in tile.pictures]) for tile in tiles.training]
    rows = [DetectorRow("fp32", original.ByteSize(), _f1(original, info, tiles.validation), True)]
    for name, method, keep_float in _recipes(precision, convolutions(original)):
        model = convert_detector(original, precision, calibration, method, keep_float)
        f1 = _f1(model, info, tiles.validation)
        rows.append(DetectorRow(name, model.ByteSize(), f1, 100 * (rows[0].f1 - f1) <= options.max_drop))
        if rows[-1].passed:
            return model, rows
    raise GateFailed(
        f"In {precision} the detector's F1 falls from {rows[0].f1:.3f} to {max(row.f1 for row in rows[1:]):.3f}, so "
        "it was not written, and the FP32 detector stays in use. Try another --precision, or a larger --max-drop.",
        [],
    )


def _padded(picture: Array, height: int, width: int) -> Array:
    return np.pad(picture, [(0, height - picture.shape[0]), (0, width - picture.shape[1]), (0, 0)], "wrap")


def _recipes(precision: str, layers: list[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Yields the conversions to try, each as a name, a calibration method and the layers to keep in FP32.

    The first layer always stays in FP32, because a faint object differs from its background by only a few grey levels,
    which INT8 would lose. Min-max is tried first, because objects are rare and percentile ranges may clip them.
    """
    if precision == "fp16":
        yield precision, "", []
        return
    for keep_float in layers[:1], [layers[0], layers[-1]]:
        for method in "minmax", "percentile":
            yield f"int8, {method}, but for {' and '.join(keep_float)}", method, keep_float


def _f1(model: onnx.ModelProto, info: DetectorInfo, tiles: Sequence[Tile]) -> float:
    session = OnnxRuntimeSession(model.SerializeToString(), "the detector")
    judged = (judge(decode(session.run(feeds_of(tile.pictures))[MAPS][0], info.threshold), tile) for tile in tiles)
    return float(figures_at(judged, np.array([info.threshold]))["f1"][0])

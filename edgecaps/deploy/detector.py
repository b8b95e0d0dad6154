"""The export of a learnt detector: it converts the model, checks its F1 and builds the engine."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx

from edgecaps.data.tiles.stored import read_tiles
from edgecaps.data.tiles.tile import Tile
from edgecaps.deploy.exported import DetectorRow, ExportedDetector, build_beside, choose_target
from edgecaps.evaluation.detections import figures_at, judge
from edgecaps.options.export import ExportOptions
from edgecaps.progress import spinner
from edgecaps.run_folder.folder import RunFolder
from edgecaps_export.convert import GateFailed, Recipe, convert_graph
from edgecaps_export.detector import frame_ranges
from edgecaps_export.graphs import convolutions, metadata_of, read_graph
from edgecaps_runtime.detectors.learned.model import MAPS, DetectorInfo, feeds_of
from edgecaps_runtime.detectors.learned.peaks import decode
from edgecaps_runtime.inference.onnx_runtime import OnnxRuntimeSession
from edgecaps_runtime.system.files import write_bytes
from edgecaps_runtime.types import Array


def export_detector(source: Path, out: Path | None, options: ExportOptions) -> ExportedDetector:
    model = read_graph(source)
    info = DetectorInfo.of(metadata_of(model), source)
    target, new_precision = choose_target(source, out, info.precision, options.precision)
    rows: list[DetectorRow] = []
    if new_precision:
        with spinner(f"Converting the detector to {new_precision}"):
            model, rows = _convert_within_gate(model, info, RunFolder(source.parent), new_precision, options.max_drop)
    if target != source:
        write_bytes(target, model.SerializeToString())
    engine = build_beside(target, options, frame_ranges(model, target)) if options.trt else None
    return ExportedDetector(target, engine, rows)


def _convert_within_gate(
    original: onnx.ModelProto, info: DetectorInfo, run: RunFolder, precision: str, max_drop: float
) -> tuple[onnx.ModelProto, list[DetectorRow]]:
    """Returns the first conversion within `max_drop` points of F1 on held-out tiles, and a row for each model tried."""
    tiles = read_tiles(run.detector_tiles)
    # Calibration needs all pictures to have the same size.
    height, width = np.max([tile.ignored.shape for tile in tiles.training], axis=0)
    batches = [feeds_of([_padded(picture, height, width) for picture in tile.pictures]) for tile in tiles.training]
    original_f1 = _f1(original, info, tiles.validation)
    rows = [DetectorRow("fp32", original.ByteSize(), original_f1, True)]
    for name, recipe in _recipes(precision, convolutions(original)):
        model = convert_graph(original, recipe, batches)
        f1 = _f1(model, info, tiles.validation)
        rows.append(DetectorRow(name, model.ByteSize(), f1, 100 * (original_f1 - f1) <= max_drop))
        if rows[-1].passed:
            return model, rows
    raise GateFailed(
        f"In {precision} the detector's F1 falls from {original_f1:.3f} to {max(row.f1 for row in rows[1:]):.3f}, so "
        "it was not written, and the FP32 detector stays in use. Try another --precision, or a larger --max-drop.",
        [],
    )


def _padded(picture: Array, height: int, width: int) -> Array:
    return np.pad(picture, [(0, height - picture.shape[0]), (0, width - picture.shape[1]), (0, 0)], "wrap")


def _recipes(precision: str, layers: list[str]) -> Iterator[tuple[str, Recipe]]:
    if precision == "fp16":
        yield precision, Recipe(precision)
        return
    # The first layer stays in FP32: a faint object is a few grey levels from its background, which INT8 would lose.
    for keep_float in [layers[0]], [layers[0], layers[-1]]:
        for method in "minmax", "percentile":  # Objects are rare, so percentile ranges may clip them.
            name = f"int8, {method}, but for {' and '.join(keep_float)}"
            yield name, Recipe(precision, method=method, keep_float=keep_float)


def _f1(model: onnx.ModelProto, info: DetectorInfo, tiles: Sequence[Tile]) -> float:
    session = OnnxRuntimeSession(model.SerializeToString(), "the detector")
    judged = []
    for tile in tiles:
        maps = session.run(feeds_of(tile.pictures))[MAPS][0]
        judged.append(judge(decode(maps, info.threshold), tile))
    return float(figures_at(judged, np.array([info.threshold]))["f1"][0])

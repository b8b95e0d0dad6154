"""Conversion of a model to another precision, subject to the accuracy gate."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import onnx

from edgecaps_calibration.int8 import METHODS, batches_of, to_int8
from edgecaps_calibration.sets import CropSet
from edgecaps_export.fp16 import to_fp16
from edgecaps_export.gate import Gate, Row
from edgecaps_export.graphs import convolutions, describe, info_of, metadata_of
from edgecaps_export.portability import check_portable
from edgecaps_runtime.detectors.learned.model import DetectorInfo
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference import Tensors
from edgecaps_runtime.inference.metadata import DETECTOR_KEY

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    precision: str
    calibration: CropSet | None = None
    method: str = "percentile"
    keep_float: Collection[str] = ()


class GateFailed(UserError):
    def __init__(self, message: str, rows: list[Row]) -> None:
        super().__init__(message)
        self.rows = rows


def convert_graph(original: onnx.ModelProto, recipe: Recipe, batches: Sequence[Tensors] = ()) -> onnx.ModelProto:
    """Converts a recognizer or a detector. INT8 is calibrated on `batches`."""
    metadata = metadata_of(original)
    info = DetectorInfo.of(metadata, "the detector") if DETECTOR_KEY in metadata else info_of(original)
    if recipe.precision == "fp16":
        model = to_fp16(original, recipe.keep_float)
    else:
        model = to_int8(original, batches, recipe.method, recipe.keep_float)
    describe(model, replace(info, precision=recipe.precision))
    check_portable(model)
    return model


def convert(original: onnx.ModelProto, recipe: Recipe) -> onnx.ModelProto:
    """Converts a recognizer."""
    layers = convolutions(original)
    if not set(recipe.keep_float) < set(layers):
        raise UserError(f"--keep-float takes some, but not all, of this model's layers: {', '.join(layers)}.")
    return convert_graph(original, recipe, batches_of(recipe.calibration) if recipe.calibration else [])


def convert_within_gate(original: onnx.ModelProto, recipe: Recipe, gate: Gate) -> tuple[onnx.ModelProto, list[Row]]:
    """Returns the first conversion that passes, and a row for each model tried. INT8 tries each calibration method."""
    is_int8 = recipe.precision == "int8"
    methods = [recipe.method]
    if is_int8:
        methods += [method for method in METHODS if method != recipe.method]
    rows = [gate.judge("fp32", original)]
    for method in methods:
        model = convert(original, replace(recipe, method=method))
        rows.append(gate.judge(f"int8, {method}" if is_int8 else recipe.precision, model))
        if rows[-1].passed:
            return model, rows
        log.warning("%s loses too much accuracy.", rows[-1].name)

    sensitive = _most_sensitive(original, recipe, gate)
    ways = ["better calibration crops", "--precision fp16"] if is_int8 else ["the FP32 model"]
    if worst := sensitive[:-1][:2]:  # At least one layer must be left to convert.
        ways.insert(0, " ".join(f"--keep-float {layer}" for layer in [*recipe.keep_float, *worst]))
    raise GateFailed(
        f"{recipe.precision} loses too much accuracy, so nothing was written. "
        f"The most sensitive layers: {', '.join(sensitive[:2])}.\nTry {', or '.join(ways)}.",
        rows,
    )


def _most_sensitive(original: onnx.ModelProto, recipe: Recipe, gate: Gate) -> list[str]:
    """Sorts the layers by the error that each causes when it alone is converted, with the largest first."""
    layers = convolutions(original)

    def error(layer: str) -> float:
        model = convert(original, replace(recipe, keep_float=set(layers) - {layer}))
        return gate.judge(layer, model).error

    return sorted((layer for layer in layers if layer not in recipe.keep_float), key=error, reverse=True)

"""Conversion of a model to another precision, subject to the accuracy gate."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, replace

import onnx

from edgecaps_calibration.int8 import METHODS, batches_of, to_int8
from edgecaps_calibration.sets import CropSet
from edgecaps_export.fp16 import to_fp16
from edgecaps_export.gate import Gate, Row
from edgecaps_export.graphs import convolutions, describe, info_of
from edgecaps_export.portability import check_portable
from edgecaps_runtime.errors import UserError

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


def convert(original: onnx.ModelProto, recipe: Recipe) -> onnx.ModelProto:
    layers = convolutions(original)
    if not set(recipe.keep_float) < set(layers):
        raise UserError(f"--keep-float takes some, but not all, of this model's layers: {', '.join(layers)}.")
    if recipe.precision == "fp16":
        model = to_fp16(original, recipe.keep_float)
    else:
        assert recipe.calibration
        model = to_int8(original, batches_of(recipe.calibration), recipe.method, recipe.keep_float)
    describe(model, replace(info_of(original), precision=recipe.precision))
    check_portable(model)
    return model


def convert_within_gate(original: onnx.ModelProto, recipe: Recipe, gate: Gate) -> tuple[onnx.ModelProto, list[Row]]:
    """Returns the first conversion that passes the gate, and a row of results for each model that was tried.

    For INT8, each calibration method is tried in turn.
    """
    rows = [gate.judge("fp32", original)]
    others = [method for method in METHODS if method != recipe.method and recipe.precision == "int8"]
    for method in recipe.method, *others:
        model = convert(original, replace(recipe, method=method))
        rows.append(gate.judge(f"int8, {method}" if recipe.precision == "int8" else recipe.precision, model))
        if rows[-1].passed:
            return model, rows
        log.warning("%s loses too much accuracy.", rows[-1].name)
    sensitive = _most_sensitive(original, recipe, gate)
    # At least one layer must be left to convert.
    worst = sensitive[: min(2, len(sensitive) - 1)]
    ways = [" ".join(f"--keep-float {layer}" for layer in [*recipe.keep_float, *worst])] * bool(worst)
    ways += ["better calibration crops", "--precision fp16"] if recipe.precision == "int8" else ["the FP32 model"]
    raise GateFailed(
        f"{recipe.precision} loses too much accuracy, so nothing was written. "
        f"The most sensitive layers: {', '.join(sensitive[:2])}.\nTry {', or '.join(ways)}.",
        rows,
    )


def _most_sensitive(original: onnx.ModelProto, recipe: Recipe, gate: Gate) -> list[str]:
    """Returns the layers, sorted by the error that each causes when it alone is converted, with the largest first."""
    layers = convolutions(original)

    def error(layer: str) -> float:
        return gate.judge(layer, convert(original, replace(recipe, keep_float=set(layers) - {layer}))).error

    return sorted((layer for layer in layers if layer not in recipe.keep_float), key=error, reverse=True)

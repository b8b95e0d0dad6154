"""A check of a new engine's outputs against the ONNX file that it was built from."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx

from edgecaps_export.gate import NUMBERS_TOLERANCE
from edgecaps_export.gpu_detector import NO_PEAK
from edgecaps_export.graphs import metadata_of, precision_of
from edgecaps_runtime.detectors.learned.model import PEAKS
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference import Tensors
from edgecaps_runtime.inference.batches import padded_batches
from edgecaps_runtime.inference.metadata import DETECTOR_KEY
from edgecaps_runtime.inference.onnx_runtime import NoOnnxRuntime, OnnxRuntimeSession
from edgecaps_runtime.inference.ranking import ranked_part
from edgecaps_runtime.inference.tensorrt.session import TensorRTSession
from edgecaps_runtime.types import Array

log = logging.getLogger(__name__)


def check_engine(path: Path, model: onnx.ModelProto, feeds: Tensors, *, is_batch: bool) -> None:
    """Refuses outputs that are not finite or not the ONNX model's. With `is_batch`, `feeds` may have any length."""
    with closing(TensorRTSession(path, graphs=False)) as engine:
        batches = list(padded_batches(feeds, engine.batch_sizes)) if is_batch else [feeds]
        actual = [engine.run(batch) for batch in batches]
    if not all(np.isfinite(values).all() for batch in actual for values in batch.values()):
        raise UserError("The engine's outputs are not finite, so it was discarded. See: edgecaps doctor")
    try:
        reference = OnnxRuntimeSession(model.SerializeToString(), "the model")
    except NoOnnxRuntime as reason:
        log.warning("The engine runs, but was not compared with the ONNX file. %s", reason)
        return
    expected = [reference.run(batch) for batch in batches]
    is_ranked = any(node.op_type in {"TopK", "NonMaxSuppression"} for node in model.graph.node)
    errors = {name: _output_error(name, actual, expected, is_ranked=is_ranked) for name in expected[0]}
    if DETECTOR_KEY in metadata_of(model):
        errors["boxes"] = _peaks_error(actual[0][PEAKS], expected[0][PEAKS])
    for name, error in errors.items():
        if not error <= NUMBERS_TOLERANCE[precision_of(model)]:
            raise UserError(
                f"The engine's {name} differ from the ONNX file's by {error:.2g} on average, so it was discarded. "
                "Try another --precision, and see: edgecaps doctor"
            )
    log.info("The engine agrees with the ONNX file: its outputs differ by %.1e on average.", max(errors.values()))


def _output_error(name: str, actual: Sequence[Tensors], expected: Sequence[Tensors], *, is_ranked: bool) -> float:
    """Compares one output over all batches. If the graph ranks its results, only the sorted scores can be compared."""
    ours = []
    theirs = []
    for our_batch, their_batch in zip(actual, expected, strict=True):
        part = ranked_part(their_batch[name]) if is_ranked else (...,)
        if part:
            ours.append(our_batch[name][part].ravel())
            theirs.append(their_batch[name][part].ravel())
    return _error(np.concatenate(ours, dtype=float), np.concatenate(theirs, dtype=float)) if ours else 0.0


def _peaks_error(actual: Array, expected: Array) -> float:
    """Compares a detector's peaks, which are matched by their cells."""
    actual = actual[actual[:, 0] > NO_PEAK]
    expected = expected[expected[:, 0] > NO_PEAK]
    _, ours, theirs = np.intersect1d(actual[:, -1], expected[:, -1], return_indices=True)
    if len(ours) <= len(expected) / 4:  # Rounding moves some peaks to other cells, but never most of them.
        return np.inf
    return _error(actual[ours, :-1], expected[theirs, :-1])


def _error(actual: Array, expected: Array) -> float:
    """Returns the mean absolute difference. It is relative for magnitudes over 1, such as a detector's coordinates."""
    return float((np.abs(actual - expected) / np.maximum(np.abs(expected), 1)).mean())

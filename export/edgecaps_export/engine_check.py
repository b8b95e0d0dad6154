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
    """Raises an error if the engine's outputs are not finite, or differ too much from the ONNX model's.

    With `is_batch`, `feeds` may hold any number of samples.
    """
    with closing(TensorRTSession(path, graphs=False)) as engine:
        batches = list(padded_batches(feeds, engine.batch_sizes)) if is_batch else [feeds]
        actual = list(map(engine.run, batches))
    if not all(np.isfinite(values).all() for batch in actual for values in batch.values()):
        raise UserError("The engine's outputs are not finite, so it was discarded. See: edgecaps doctor")
    try:
        expected = list(map(OnnxRuntimeSession(model.SerializeToString(), "the model").run, batches))
    except NoOnnxRuntime as reason:
        log.warning("The engine runs, but was not compared with the ONNX file. %s", reason)
        return
    is_ranked = any(node.op_type in {"TopK", "NonMaxSuppression"} for node in model.graph.node)
    errors = {name: _error(*_compared(name, actual, expected, is_ranked=is_ranked)) for name in expected[0]}
    if DETECTOR_KEY in metadata_of(model):
        errors["boxes"] = _peaks_error(actual[0][PEAKS], expected[0][PEAKS])
    for name, error in errors.items():
        if not error <= NUMBERS_TOLERANCE[precision_of(model)]:
            raise UserError(
                f"The engine's {name} differ from the ONNX file's by {error:.2g} on average, so it was discarded. "
                "Try another --precision, and see: edgecaps doctor"
            )
    log.info("The engine agrees with the ONNX file: its outputs differ by %.1e on average.", max(errors.values()))


def _compared(name: str, actual: Sequence[Tensors], expected: Sequence[Tensors], *, is_ranked: bool) -> list[Array]:
    """Returns the actual and the expected values of one output, over all batches.

    In a graph that ranks its results, as TopK and NonMaxSuppression do, only the sorted scores can be compared.
    """
    parts = [(ranked_part(batch[name]) if is_ranked else (...,)) for batch in expected]
    sides = (
        [batch[name][part].ravel() for batch, part in zip(side, parts, strict=True) if part]
        for side in (actual, expected)
    )
    return [np.concatenate(side or [np.zeros(1)], dtype=float) for side in sides]


def _peaks_error(actual: Array, expected: Array) -> float:
    """Returns the error between a detector's actual and expected peaks, which are matched by their cells.

    Rounding differences move some peaks to other cells, but never most of the peaks. So the error is infinite if too
    few peaks match.
    """
    actual, expected = (peaks[peaks[:, 0] > NO_PEAK] for peaks in (actual, expected))
    _, ours, theirs = np.intersect1d(actual[:, -1], expected[:, -1], return_indices=True)
    return _error(actual[ours, :-1], expected[theirs, :-1]) if len(ours) > len(expected) / 4 else np.inf


def _error(actual: Array, expected: Array) -> float:
    """Returns the mean absolute difference.

    The difference is relative where an expected value's magnitude is over 1, as with a detector's coordinates.
    """
    return float((np.abs(actual - expected) / np.maximum(np.abs(expected), 1)).mean())

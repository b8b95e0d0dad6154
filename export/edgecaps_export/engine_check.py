"""Running a new engine, and holding it to the ONNX file that it came from."""

import logging
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx

from edgecaps_export.gate import NUMBERS_TOLERANCE
from edgecaps_export.graphs import precision_of
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference import Session, Tensors
from edgecaps_runtime.inference.batches import padded_batches
from edgecaps_runtime.inference.onnx_runtime import NoOnnxRuntime, OnnxRuntimeSession
from edgecaps_runtime.inference.tensorrt.session import TensorRTSession
from edgecaps_runtime.types import Array

log = logging.getLogger(__name__)


def check_engine(path: Path, model: onnx.ModelProto, feeds: Tensors, *, is_batch: bool) -> None:
    """With `is_batch`, `feeds` hold any number of samples."""
    with closing(TensorRTSession(path, graphs=False)) as engine:
        batches = list(padded_batches(feeds, engine.batch_sizes)) if is_batch else [feeds]
        actual = _outputs(engine, batches)
    try:
        expected = _outputs(OnnxRuntimeSession(model.SerializeToString(), "the model"), batches)
    except NoOnnxRuntime as reason:
        if not all(np.isfinite(values).all() for values in actual.values()):
            raise UserError("The engine's outputs are not finite, so it was discarded. See: edgecaps doctor") from None
        log.warning("The engine runs, but was not compared with the ONNX file. %s", reason)
        return
    errors = {name: _error(actual[name], expected[name]) for name in expected}
    for name, error in errors.items():
        if not error <= NUMBERS_TOLERANCE[precision_of(model)]:
            raise UserError(
                f"The engine's {name} differ from the ONNX file's by {error:.2g} on average, so it was discarded. "
                "Try another --precision, and see: edgecaps doctor"
            )
    log.info("The engine agrees with the ONNX file: its outputs differ by %.1e on average.", max(errors.values()))


def _outputs(session: Session, batches: list[Tensors]) -> Mapping[str, Array]:
    parts = [session.run(batch) for batch in batches]
    return {name: np.concatenate([part[name].ravel() for part in parts], dtype=float) for name in session.outputs}


def _error(actual: Array, expected: Array) -> float:
    """The mean difference, relative to the values where those are over 1, as a detector's coordinates are."""
    return float((np.abs(actual - expected) / np.maximum(np.abs(expected), 1)).mean())

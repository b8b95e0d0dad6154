"""INT8 as TensorRT needs it: symmetric Q/DQ nodes at convolutions, per-channel weight scales and float biases."""

import io
import logging
import math
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from edgecaps_calibration.sets import CropSet
from edgecaps_runtime.inference import Tensors
from edgecaps_runtime.inference.metadata import INPUT
from edgecaps_runtime.inference.onnx_runtime import load_onnxruntime
from edgecaps_runtime.inference.recognizer import to_input
from edgecaps_runtime.types import Array

METHODS = {"percentile": "Percentile", "minmax": "MinMax", "entropy": "Entropy"}  # to onnxruntime's names
MIN_SCALE = 1e-8  # A channel of zeros would get a scale of 0, which TensorRT refuses.
_BATCH = 64
_OPTIONS = {
    "ActivationSymmetric": True,
    "WeightSymmetric": True,
    "QuantizeBias": False,
    "AddQDQPairToWeight": True,
    "CalibTensorRangeSymmetric": True,
    # This lets TensorRT fuse each convolution with its ReLU and the next quantize node.
    "OpTypesToExcludeOutputQuantization": ["Conv"],
}


def to_int8(
    model: onnx.ModelProto, calibration: Sequence[Tensors], method: str, keep_float: Collection[str]
) -> onnx.ModelProto:
    load_onnxruntime()
    from onnxruntime import quantization

    with tempfile.TemporaryDirectory() as folder, _quiet():
        source = Path(folder, "fp32.onnx")
        target = Path(folder, "int8.onnx")
        onnx.save(model, source)
        ranges = _entropy_ranges(source, calibration) if method == "entropy" else {}
        quantization.quantize_static(
            source,
            target,
            _Reader(calibration),
            op_types_to_quantize=["Conv"],
            nodes_to_exclude=list(keep_float),
            per_channel=True,
            calibrate_method=quantization.CalibrationMethod[METHODS[method]],
            extra_options=_OPTIONS | {"TensorQuantOverrides": ranges},
        )
        quantized = onnx.load(target)
    _lift_scales(quantized.graph)
    del quantized.opset_import[:]
    quantized.opset_import.extend(model.opset_import)
    quantized.ir_version = model.ir_version
    return quantized


def _entropy_ranges(model: Path, calibration: Sequence[Tensors]) -> dict[str, list[dict[str, Array]]]:
    """Returns each tensor's range from entropy calibration, as overrides for `quantize_static`.

    Its own search has as many histogram bins as quantization levels, so it always returns the whole range.
    """
    from onnxruntime import quantization

    calibrator = quantization.create_calibrator(
        model,
        ["Conv"],
        str(model.with_stem("augmented")),
        quantization.CalibrationMethod.Entropy,
        extra_options={"symmetric": True, "num_bins": 1023, "num_quantized_bins": 255},
    )
    calibrator.collect_data(_Reader(calibration))
    for counts, *_ in calibrator.collector.histogram_dict.values():
        # ReLU's spike of zeros would dominate the search. It can be flattened, since zero is exact at any range.
        middle = len(counts) // 2
        counts[middle] = counts[middle + 1]
    ranges = {name: found.range_value for name, found in calibrator.compute_data().items()}
    return {name: [{"rmin": np.array(low), "rmax": np.array(high)}] for name, (low, high) in ranges.items()}


def batches_of(calibration: CropSet) -> list[Tensors]:
    """The histogram methods need batches of equal size, so the last is filled up with crops from the first."""
    size = min(_BATCH, len(calibration))
    count = math.ceil(len(calibration) / size)
    indices = np.arange(count * size).reshape(count, size) % len(calibration)
    return [{INPUT: to_input(calibration.crops[batch])} for batch in indices]


class _Reader:
    def __init__(self, batches: Sequence[Tensors]) -> None:
        self._batches = iter(batches)

    def get_next(self) -> Tensors | None:
        return next(self._batches, None)


@contextmanager
def _quiet() -> Iterator[None]:
    """Silences the quantizer, which prints, and whose log calls would configure a root logger that has no handler."""
    placeholder = logging.NullHandler()
    logging.root.addHandler(placeholder)
    try:
        with redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.root.removeHandler(placeholder)


def _lift_scales(graph: onnx.GraphProto) -> None:
    scales = {node.input[1] for node in graph.node if node.op_type == "QuantizeLinear"}
    for tensor in graph.initializer:
        if tensor.name in scales:
            lifted = np.maximum(numpy_helper.to_array(tensor), MIN_SCALE).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(np.asarray(lifted), tensor.name))

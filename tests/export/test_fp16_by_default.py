"""Which precision an FP32 file gets on TensorRT. The stand-in computes on the CPU, so this shows nothing of a GPU."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from edgecaps import Recognizer
from edgecaps.inference import fp16_by_default
from edgecaps.inference.session import open_session
from edgecaps_export.fp16 import YOLO_LAYERS, to_fp16
from edgecaps_export.graphs import precision_of
from edgecaps_runtime.inference.onnx_runtime import NoOnnxRuntime
from tests.standins import tensorrt


@pytest.fixture
def precision(fake_gpu, monkeypatch):
    """Opens a model, and returns the precision of the graph that the engine holds."""
    loaded = []

    def noting(graph, content, make=tensorrt._Graph.__init__):
        loaded.append(precision_of(onnx.load_from_string(content)))
        make(graph, content)

    def opened(path):
        with closing(open_session(Path(path), "tensorrt")):
            return loaded[-1]

    monkeypatch.setattr(tensorrt._Graph, "__init__", noting)
    return opened


def rescaled(source, factor):
    """Saves a model that computes the same in FP32, whose first convolution's outputs are `factor` times as large."""
    model = onnx.load(source)
    first, second, *_ = (node for node in model.graph.node if node.op_type == "Conv")
    factors = dict.fromkeys(first.input[1:], factor) | {second.input[1]: 1 / factor}
    for tensor in model.graph.initializer:
        if tensor.name in factors:
            values = numpy_helper.to_array(tensor) * np.float32(factors[tensor.name])
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    onnx.save(model, "rescaled.onnx")
    return "rescaled.onnx"


def test_a_recognizer_gets_fp16_once(fake_gpu, cli, trained):
    for _ in range(2):
        with Recognizer(trained) as recognizer:
            assert (recognizer.info.precision, fake_gpu.calls["build"]) == ("fp16", 1)
    on_cpu = cli.json("eval", trained, "digits", "--backend", "onnxruntime")["top1"]
    assert cli.json("eval", trained, "digits")["top1"] == pytest.approx(on_cpu, abs=0.0021)


@pytest.mark.parametrize("factor", [1e-8, 1e8])
def test_a_recognizer_that_fp16_spoils_stays_in_fp32_and_is_not_tried_again(precision, fake_gpu, trained, factor):
    path = rescaled(trained / "model.onnx", factor)
    assert [precision(path), precision(path), fake_gpu.calls["build"]] == ["fp32", "fp32", 2]


def test_unfit_crops_beside_a_recognizer_are_left_out(precision, run):
    np.savez(run / "calibration.npz", images=np.zeros((3, 5, 5, 3), np.uint8))
    assert precision(run / "model.onnx") == "fp16"


def test_without_onnxruntime_nothing_shows_fp16_to_be_safe(precision, trained, monkeypatch):
    def refuse(*arguments):
        raise NoOnnxRuntime("onnxruntime cannot be used")

    monkeypatch.setattr(fp16_by_default, "OnnxRuntimeSession", refuse)
    assert precision(trained / "model.onnx") == "fp32"


def test_an_explicit_precision_wins(precision, cli, run):
    assert precision(run / "model.onnx") == "fp16"
    assert precision(shutil.copy(run / "model.onnx", "same.fp32.onnx")) == "fp32"
    assert precision(cli.json("export", run / "model.onnx", "--precision", "int8")["model"]) == "int8"
    assert precision(cli.json("export", run / "model.onnx", "--precision", "fp32", "--trt")["engine"]) == "fp32"


@pytest.mark.parametrize(("flags", "expected"), [([], "fp16"), (["--precision", "fp32"], "fp32")])
def test_a_bundle_keeps_the_precision_that_it_was_given(precision, cli, run, flags, expected):
    cli("export", run / "model.onnx", "--bundle", "b", "--source", "0", *flags)
    assert precision("b/models/model.onnx") == expected


def test_a_yolo_gets_fp16(precision, real_data):
    assert precision(real_data / "yolox_nano.onnx") == "fp16"


def test_a_yolo_that_finds_other_boxes_in_fp16_stays_in_fp32(precision, fake_gpu, real_data, monkeypatch):
    spoilt = onnx.load(rescaled(real_data / "yolox_nano.onnx", 2))
    monkeypatch.setattr(fp16_by_default, "to_fp16", lambda model, **options: to_fp16(spoilt, **options))
    assert (precision(real_data / "yolox_nano.onnx"), fake_gpu.calls["build"]) == ("fp32", 2)


def test_a_yolo_that_finds_nothing_in_the_sample_stays_in_fp32(precision, fake_gpu, real_data, monkeypatch):
    monkeypatch.setattr(fp16_by_default, "_frames", lambda: [np.zeros((64, 64, 3), np.uint8)])
    assert (precision(real_data / "yolox_nano.onnx"), fake_gpu.calls["build"]) == ("fp32", 1)


def test_a_yolo_has_no_casts_between_its_convolutions(real_data):
    model = to_fp16(onnx.load(real_data / "yolox_nano.onnx"), layers=YOLO_LAYERS)
    onnx.checker.check_model(model, full_check=True)
    assert sum(node.op_type == "Cast" for node in model.graph.node) == 4  # the picture, and three levels of output

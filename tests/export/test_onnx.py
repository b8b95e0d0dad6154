import json
import pickle
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from PIL import Image

import edgecaps
from edgecaps_calibration.int8 import METHODS
from edgecaps_export import portability
from edgecaps_export.graphs import load_graph
from edgecaps_runtime.inference.integer_convolutions import with_integer_convolutions
from edgecaps_runtime.inference.metadata import INPUT, SCORES
from edgecaps_runtime.inference.onnx_runtime import OnnxRuntimeSession
from edgecaps_runtime.inference.recognizer import to_input
from tests.helpers import digit_images, save_digits, save_image


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_the_contract_holds_in_bare_onnxruntime(cli, run, precision):
    path = cli.json("export", run, "--precision", precision)["model"]
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")  # as docs/reference.md says for INT8
    model, session = onnx.load(path), onnxruntime.InferenceSession(path, options)
    about = json.loads(session.get_modelmeta().custom_metadata_map["edgecaps"])
    assert about.keys() == {"format", "classes", "head", "precision", "threshold", "framing", "frames", "smallest_side"}
    assert about["precision"] == precision
    assert ([entry.version for entry in model.opset_import], model.ir_version) == ([17], 8)
    assert not {node.op_type for node in model.graph.node} & {"Loop", "If", "Scan", "BatchNormalization"}
    signature = [(tensor.name, tensor.type, tensor.shape) for tensor in session.get_inputs() + session.get_outputs()]
    assert signature == [("crops", "tensor(float)", ["batch", 1, 8, 8]), ("scores", "tensor(float)", ["batch", 10])]

    images, labels = digit_images()
    crops = np.array([Image.fromarray(image).resize((8, 8), Image.BICUBIC) for image in images], np.float32) / 255
    scores = session.run(None, {"crops": crops[:, None]})[0]
    top1 = np.mean(np.array(about["classes"])[scores.argmax(1)] == labels)
    assert top1 > 0.95
    assert top1 == pytest.approx(cli.json("eval", path, "digits", "--backend", "onnxruntime")["top1"], abs=0.0011)
    flat = session.run(
        None, {"crops": np.ones((3, 1, 8, 8), np.float32) * np.float32([0, 1, 0.3])[:, None, None, None]}
    )
    assert ((flat[0] >= 0) & (flat[0] <= 1)).all()


def test_the_graph_stays_small(trained):
    assert len(onnx.load(trained / "model.onnx").graph.node) <= 56  # a colour model has 7 more


def test_export_holds_the_graph_to_torch(cli, run, monkeypatch):
    from edgecaps_export import trace

    def spoil(graph, tidy=trace._tidy):
        tidy(graph)
        kernel = next(tensor for tensor in graph.initializer if len(tensor.dims) == 4)
        kernel.CopyFrom(numpy_helper.from_array(-numpy_helper.to_array(kernel), kernel.name))

    before = (run / "model.onnx").read_bytes()
    monkeypatch.setattr(trace, "_tidy", spoil)
    assert "differ from torch's" in cli.error("export", run)
    assert (run / "model.onnx").read_bytes() == before


@pytest.mark.parametrize("method", ["minmax", "percentile", "entropy"])
def test_each_range_method_passes_the_gate(cli, run, method):
    figures = cli.json("export", run, "--precision", "int8", "--method", method)
    assert [row["name"] for row in figures["gate"]] == ["fp32", f"int8, {method}"]
    assert figures["gate"][1]["agreement"] > 0.97


@pytest.mark.parametrize(("precision", "marker"), [("fp16", "Cast"), ("int8", "DequantizeLinear")])
def test_keep_float_leaves_a_layer_alone(cli, run, precision, marker):
    model = onnx.load(cli.json("export", run, "--precision", precision, "--keep-float", "conv2")["model"])
    floats = {tensor.name for tensor in model.graph.initializer if tensor.data_type == onnx.TensorProto.FLOAT}
    assert [node.name for node in model.graph.node if node.op_type == "Conv" and node.input[1] in floats] == ["conv2"]
    assert marker in {node.op_type for node in model.graph.node}
    assert "conv1, conv2" in cli.error("export", run, "--precision", precision, "--keep-float", "conv")


def test_black_calibration_is_warned_of_and_fails_the_gate(cli, run):
    np.savez("black.npz", images=np.zeros((120, 8, 8), np.uint8))
    outcome = cli.attempt("export", run, "--precision", "int8", "--calibration", "black.npz")
    assert outcome.code == 1
    assert all(text in outcome.err for text in ("are blank", "--keep-float conv"))
    assert all(f"int8, {method}" in outcome.out for method in ("minmax", "percentile", "entropy"))
    assert not (run / "model.int8.onnx").exists()


def test_a_failed_gate_suggests_only_what_export_takes(cli, run):
    np.savez("black.npz", images=np.zeros((120, 8, 8), np.uint8))
    kept = "--keep-float", "conv3", "--keep-float", "conv4"
    advice = cli.error("export", run, "--precision", "int8", "--calibration", "black.npz", *kept)
    assert advice.count("--keep-float") == 3


def test_calibrate_is_balanced_seeded_and_warns(cli, trained):
    for name, seed in ("a", 0), ("b", 0), ("c", 1):
        outcome = cli("calibrate", trained, "digits", "--out", f"{name}.npz", "--count", 200, "--seed", seed)
        assert "Warning" not in outcome.err
    first, again, other = (np.load(f"{name}.npz") for name in "abc")
    assert np.bincount(first["labels"]).tolist() == [20] * 10
    assert first["images"].shape == (200, 8, 8, 1)
    assert np.array_equal(first["images"], again["images"])
    assert not np.array_equal(first["images"], other["images"])
    for number, image in enumerate(digit_images()[0][100:130]):
        save_image(Path(f"camera/{number}.png"), image)
    warnings = cli("calibrate", trained, "camera", "--out", "d.npz").err
    assert "only 30 crops" in warnings
    assert "one-sided" in warnings


def test_what_the_gate_judges_on(cli, trained):
    Path("alone.onnx").write_bytes((trained / "model.onnx").read_bytes())
    np.savez("camera.npz", images=digit_images(step=5)[0])
    assert "Accuracy was not checked" in cli("export", "alone.onnx", "--precision", "fp16").out
    assert "--calibration" in cli.error("export", "alone.onnx", "--precision", "int8")
    int8 = "export", "alone.onnx", "--precision", "int8", "--calibration", "camera.npz"
    assert "by agreement, on 50" in cli(*int8).out
    assert cli.json(*int8, "--val", "digits")["held_out"] == 800  # never the 200 calibration crops


def test_new_calibration_data_gives_a_new_model(cli, run):
    made = set()
    for keep in "01234", "56789":
        data = save_digits("data.npz", keep=keep)
        made.add(Path(cli.json("export", run, "--precision", "int8", "--calibration", data)["model"]).read_bytes())
    assert len(made) == 2


def test_wrong_exports_are_refused_before_the_work(cli, run):
    assert "Cannot write" in cli.error("export", run, "--precision", "int8", "--out", "/dev/null/model.onnx")
    assert "name of its own" in cli.error("export", run, "--precision", "int8", "--out", run / "model.onnx")
    half = cli.json("export", run, "--precision", "fp16")["model"]
    assert "already fp16" in cli.error("export", half, "--precision", "int8")


def test_without_tensorrt_the_file_is_still_written(cli, run, monkeypatch):
    for module in "tensorrt", "tensorrt_rtx":
        monkeypatch.setitem(sys.modules, module, None)
    message = cli.error("export", run, "--precision", "fp16", "--trt")
    assert all(text in message for text in ("pip install", "edgecaps export model.fp16.onnx --trt"))
    assert (run / "model.fp16.onnx").exists()


class Trap:
    def __reduce__(self):
        return Path("unpickled").touch, ()


@pytest.mark.parametrize("command", [["export"], ["profile"]])
def test_files_that_are_not_our_models_are_refused_by_name(cli, trained, command):
    model, whole = onnx.load(trained / "model.onnx"), (trained / "model.onnx").read_bytes()
    del model.metadata_props[:]
    for name, content, cause in [
        ("checkpoint.pt", pickle.dumps(Trap()), "pickled"),
        ("cut.onnx", whole[:9000], "truncated"),
        ("empty.onnx", b"", "truncated"),
        ("foreign.onnx", model.SerializeToString(), "not made by edgecaps"),
        ("newer.onnx", whole.replace(b'"format": 1', b'"format": 9'), "format 9"),
    ]:
        Path(name).write_bytes(content)
        message = cli.error(*command, name)
        assert name in message
        assert cause in message
    assert not Path("unpickled").exists()


def _set(model, op_type, position, change):
    node = next(node for node in model.graph.node if node.op_type == op_type)
    tensor = next(tensor for tensor in model.graph.initializer if tensor.name == node.input[position])
    tensor.CopyFrom(numpy_helper.from_array(np.asarray(change(numpy_helper.to_array(tensor))), tensor.name))


def test_the_portability_rules_catch_what_rtx_lets_through(run):
    path = edgecaps.export(run, precision="int8").model
    for spoil, problem in [
        (lambda model: _set(model, "QuantizeLinear", 2, lambda zero: zero + np.int8(3)), "not symmetric"),
        (lambda model: _set(model, "QuantizeLinear", 1, lambda scale: scale * np.float32(0)), "positive"),
        (lambda model: _set(model, "QuantizeLinear", 1, lambda scale: scale.astype(np.float16)), "not valid ONNX"),
        (lambda model: setattr(model, "ir_version", 10), "IR 8"),
        (lambda model: setattr(next(n for n in model.graph.node if n.op_type == "Sqrt"), "op_type", "Erf"), "uses Erf"),
    ]:
        model = load_graph(path)
        spoil(model)
        assert problem in "; ".join(portability.problems(model))


def test_int8_quantizes_only_what_goes_into_a_convolution(cli, run):
    for flags in [], ["--method", "entropy"], ["--keep-float", "conv2"]:
        nodes = onnx.load(cli.json("export", run, "--precision", "int8", *flags)["model"]).graph.node
        makers = {node.output[0]: node.op_type for node in nodes}
        quantized = [makers.get(node.input[0], "weights") for node in nodes if node.op_type == "QuantizeLinear"]
        assert "Conv" not in quantized
        assert len(quantized) == 2 * quantized.count("weights") == (6 if "conv2" in flags else 8)


def test_int8_runs_as_integers_on_a_cpu_and_scores_as_its_file_says(run):
    model = edgecaps.export(run, precision="int8").model.read_bytes()
    kinds = [node.op_type for node in onnx.load_from_string(with_integer_convolutions(model)).graph.node]
    assert kinds.count("QLinearConv") == 2
    feeds = {INPUT: to_input(np.load(run / "heldout.npz")["images"])}
    literal = onnxruntime.SessionOptions()
    literal.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    (expected,) = onnxruntime.InferenceSession(model, literal).run([SCORES], feeds)
    scores = OnnxRuntimeSession(model, "int8").run(feeds)[SCORES]
    assert np.abs(scores - expected).mean() < 0.002  # Biases are rounded to integers, which tips some activations.
    assert np.mean(scores.argmax(axis=1) == expected.argmax(axis=1)) >= 0.99


def test_the_three_range_methods_differ(run):
    models = {edgecaps.export(run, precision="int8", method=method).model.read_bytes() for method in METHODS}
    assert len(models) == 3

"""Models that are not recognizers. Nothing here needs torch, so a Jetson runs it too."""

import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps import Recognizer, UserError
from edgecaps.deploy.doctor.smoke_model import smoke_test_model
from edgecaps.inference.session import open_session
from edgecaps_export.builder import BuildOptions, build_engine
from edgecaps_runtime.inference.batches import padded_batches, run_in_batches
from edgecaps_runtime.inference.tensorrt import launcher
from edgecaps_runtime.inference.tensorrt.cuda_graph import CudaGraph
from edgecaps_runtime.inference.tensorrt.session import TensorRTSession

CROPS = np.random.default_rng(0).integers(0, 256, (150, 8, 8, 3), np.uint8)
PIXELS = """
(uint8[{0}] pixels, float[1] gain) => (float[{0}] scaled, int32[{0}] whole)
{{
    floats = Cast <to = 1> (pixels)
    scaled = Mul (floats, gain)
    whole = Cast <to = 6> (floats)
}}
"""
RANGES = {"pixels": ((1, 2, 2), (1, 4, 4), (2, 30, 30))}


def saved(graph):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> graph {graph}')
    onnx.helper.set_model_props(model, {"names": "a, b"})
    onnx.save(model, "model.onnx")
    return Path("model.onnx")


@pytest.fixture
def smoke():
    onnx.save(smoke_test_model(), "smoke.fp32.onnx")
    return Path("smoke.fp32.onnx")


def check_pixels(session, *shape):
    pixels = np.random.default_rng(shape).integers(0, 256, shape, np.uint8)
    outputs = session.run({"pixels": pixels, "gain": np.float32([0.5])})
    assert (outputs["scaled"].dtype, outputs["whole"].dtype) == (np.float32, np.int32)
    assert np.array_equal(outputs["scaled"], pixels / 2)
    assert np.array_equal(outputs["whole"], pixels)


@pytest.mark.parametrize("backend", ["tensorrt", "onnxruntime"])
def test_several_inputs_and_outputs_of_several_types(any_gpu, backend):
    with closing(open_session(saved(PIXELS.format("1, 5, 7")), backend)) as session:
        assert session.metadata == {"names": "a, b"}
        assert session.inputs == {"pixels": (np.uint8, (1, 5, 7)), "gain": (np.float32, (1,))}
        check_pixels(session, 1, 5, 7)
        with pytest.raises(UserError, match=r"pixels of .* is uint8 \(1, 5, 7\), not uint8 \(1, 7, 5\)"):
            check_pixels(session, 1, 7, 5)
        with pytest.raises(UserError, match="takes the inputs pixels, gain, not crops"):
            session.run({"crops": CROPS})


def test_each_size_of_picture_gets_a_graph_until_there_are_too_many(any_gpu, monkeypatch):
    monkeypatch.setattr(launcher, "MAX_GRAPHS", 3)
    captured = []
    monkeypatch.setattr(launcher, "CudaGraph", lambda *given: captured.append(1) or CudaGraph(*given))
    model = saved(PIXELS.format("batch, height, width"))
    with pytest.raises(UserError, match="needs a size for pixels"):
        open_session(model, "tensorrt")
    with closing(open_session(model, "tensorrt", before_build=lambda model: RANGES)) as session:
        for side in [*range(2, 8), 2, 7, 3]:
            check_pixels(session, 1 + side % 2, side, 30)
        with pytest.raises(UserError, match=r"could not set the shape \(1, 31, 30\)"):
            check_pixels(session, 1, 31, 30)
        assert (session.graph_failure, len(captured)) == (None, 3)


def test_a_plan_that_another_tool_built_runs(any_gpu):
    build_engine(saved(PIXELS.format("1, 5, 7")), Path("plan.engine"), BuildOptions())
    Path("plan.engine.json").unlink()
    with closing(open_session(Path("plan.engine"))) as session:
        check_pixels(session, 1, 5, 7)


def test_an_output_whose_size_depends_on_the_data_is_refused_by_name(fake_gpu):
    with pytest.raises(UserError, match=r"size of found, .* depends on the data"):
        open_session(saved("(float[4] x) => (int64[1, count] found) { found = NonZero (x) }"), "tensorrt")


def test_sessions_share_one_context_that_outlives_them(fake_gpu, smoke):
    first, second = Recognizer(smoke), open_session(saved(PIXELS.format("1, 5, 7")))
    expected = first.scores(CROPS)
    check_pixels(second, 1, 5, 7)
    second.close()
    with first:
        assert np.array_equal(first.scores(CROPS), expected)
    assert fake_gpu.calls["retain_primary_context"] == 1


def test_graphs_give_what_plain_enqueues_give_at_every_batch(any_gpu, smoke):
    build_engine(smoke, engine := Path("smoke.engine"), BuildOptions(max_batch=20))
    with closing(TensorRTSession(engine)) as graphs, closing(TensorRTSession(engine, graphs=False)) as plain:
        assert (graphs.batch_sizes, graphs.graph_failure) == ((1, 2, 4, 8, 16, 20), None)
        for count in 1, 3, 20, 7, 45, 1:
            feeds = {"crops": np.random.default_rng(count).random((count, 3, 8, 8), np.float32)}
            np.testing.assert_allclose(*(run_in_batches(s, feeds)["scores"] for s in (graphs, plain)), atol=1e-4)


def test_a_batch_is_one_launch_and_one_wait(fake_gpu, smoke):
    with Recognizer(smoke) as recognizer:
        before = fake_gpu.calls.copy()
        for count in range(1, 65):
            recognizer.scores(CROPS[:count])
        assert fake_gpu.calls - before == {"cuGraphLaunch": 64, "synchronize": 64}


@pytest.mark.parametrize(
    ("failing", "lost", "cause"),
    [
        ("cuStreamBeginCapture", None, "cuStreamBeginCapture failed with CUDA_ERROR_OUT_OF_MEMORY"),
        ("capture", None, "TensorRT could not run"),
        ("cuStreamEndCapture", None, "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED"),
        ("cuGraphInstantiate", None, "cuGraphInstantiate failed"),
        ("cuGraphLaunch", None, "cuGraphLaunch failed"),
        (None, "memcpy_htod_async", "a replay gave other scores"),
        (None, "execute_async_v3", "a replay gave other scores"),
        (None, "memcpy_dtoh_async", "a replay gave other scores"),
        ("import", None, "pip install cuda-bindings"),
    ],
)
def test_where_graphs_fail_it_says_so_and_goes_on_without(fake_gpu, cli, smoke, monkeypatch, failing, lost, cause):
    fake_gpu.failing.add(failing)
    fake_gpu.lost_from_graphs.add(lost)
    if failing == "import":
        monkeypatch.setitem(sys.modules, "cuda.bindings.driver", None)
    with Recognizer(smoke, "tensorrt") as engine, Recognizer(smoke, "onnxruntime") as reference:
        np.testing.assert_allclose(engine.scores(CROPS), reference.scores(CROPS), atol=1e-5)
    outcome = cli("profile", smoke, "--batch", 1, "--seconds", 0)
    assert outcome.err.count("Going on without CUDA graphs") == 1
    assert cause in outcome.err
    assert "without CUDA graphs" not in outcome.out


@given(st.integers(1, 200), st.sets(st.integers(1, 64), min_size=1))
def test_padded_batches_hold_every_sample_once_and_in_order(count, sizes):
    batches = [batch["x"] for batch in padded_batches({"x": np.arange(count)}, tuple(sorted(sizes)))]
    assert {len(batch) for batch in batches} <= sizes
    assert np.concatenate(batches)[:count].tolist() == list(range(count))
    assert len(batches) == -(-count // max(sizes))

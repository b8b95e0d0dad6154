import hashlib
import json
import os
import shlex
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import onnx
import pytest

import edgecaps
from edgecaps_export.builder import BuildOptions, build_engine
from edgecaps_runtime.inference.tensorrt.nvidia import the_gpu
from tests.helpers import need
from tests.standins import tensorrt

CROPS = np.random.default_rng(0).integers(0, 256, (500, 8, 8, 1), np.uint8)


@pytest.fixture
def rtx(monkeypatch):
    import importlib.util

    need(importlib.util.find_spec("tensorrt_rtx"), "tensorrt-rtx")
    monkeypatch.setitem(sys.modules, "tensorrt", None)


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_real_tensorrt_rtx_builds_each_precision(cli, run, rtx, precision):
    made = cli.json("export", run, "--precision", precision, "--trt")
    record = json.loads(Path(made["engine"] + ".json").read_text())
    assert (record["builder"], record["model"]["precision"]) == ("TensorRT-RTX", precision)
    for key, file in ("onnx_sha256", made["model"]), ("plan_sha256", made["engine"]):
        assert record[key] == hashlib.sha256(Path(file).read_bytes()).hexdigest()
    assert Path(made["engine"]).stat().st_size > 100_000


def test_real_tensorrt_rtx_builds_the_doctors_model(rtx):
    from edgecaps.deploy.doctor import checks

    assert all(checks.engine(precision, True) for precision in ("fp32", "fp16", "int8", "detector"))


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-3), ("fp16", 1e-2), ("int8", 5e-2)])
def test_an_engine_scores_any_number_of_crops_in_order(any_gpu, run, precision, tolerance):
    exported = edgecaps.export(run, precision=precision, trt=True, max_batch=16)
    with (
        edgecaps.Recognizer(exported.model, "onnxruntime") as reference,
        edgecaps.Recognizer(exported.engine) as engine,
    ):
        assert engine.scores(CROPS[:0]).shape == (0, 10)
        for count in 1, 17, 500, 3:
            assert np.abs(engine.scores(CROPS[:count]) - reference.scores(CROPS[:count])).mean() < tolerance


def test_an_engine_works_from_any_thread_and_closes_from_another(any_gpu, arcface, tmp_path):
    engine = edgecaps.Recognizer(edgecaps.export(arcface / "model.onnx", out="a.onnx", trt=True).engine)
    parts = np.split(CROPS[:120], [1, 30, 100])
    with ThreadPoolExecutor(3) as pool:
        scores = np.concatenate(list(pool.map(engine.scores, parts)))
        np.testing.assert_allclose(scores, engine.scores(CROPS[:120]), atol=1e-3)
        assert engine.output("embedding", CROPS[:2]).shape == (2, 128)
        pool.submit(engine.close).result()
    with pytest.raises(edgecaps.UserError, match="closed"):
        engine.scores(CROPS)


def test_every_command_takes_an_engine(any_gpu, cli, run, film):
    engine = cli.json("export", run, "--trt")["engine"]
    assert cli.json("eval", engine, "digits")["top1"] > 0.95
    assert cli.json("run", engine, "--source", film.path)["tracks"] >= len(film.actors)
    (row,) = cli.json("profile", engine, "--batch", 70, "--seconds", 0, "--layers")["results"]
    assert row["phases_ms"].keys() == {"h2d", "compute", "d2h", "enqueue"}
    assert row["plain_latency_ms"]["median"] >= row["phases_ms"]["compute"]["median"] > 0
    assert row["latency_ms"]["min"] > 0
    assert "without CUDA graphs" in cli("profile", engine, "--batch", 1, "--seconds", 0).out
    assert row["layers_ms"]


def test_run_builds_an_engine_once_for_each_model_version_and_gpu(fake_gpu, cli, trained, arcface, film, monkeypatch):
    def builds_after_running(model):
        assert "TensorRT" in cli.json("run", model, "--source", film.path, "--max-frames", 1)["backend"]
        return fake_gpu.calls["build"]

    assert [builds_after_running(model) for model in (trained, trained, arcface)] == [1, 1, 2]
    assert fake_gpu.calls["warm timing cache"] == 1
    for engine in Path(os.environ["EDGECAPS_CACHE"]).rglob("*.engine"):
        engine.write_bytes(b"spoilt")
    assert builds_after_running(trained) == 3
    the_gpu().name = "Pretend Thor"
    assert builds_after_running(trained) == 4
    monkeypatch.setattr(tensorrt, "__version__", "11.4.1")
    assert builds_after_running(trained) == 5


def test_ctrl_c_stops_a_build(fake_gpu, run):
    interrupt_a_build(run)
    assert fake_gpu.calls["build"] == 1


def test_ctrl_c_stops_a_build_of_real_tensorrt_rtx(rtx, run):
    interrupt_a_build(run)


def interrupt_a_build(run):
    phases = []

    def on_phase(phase):
        phases.append(phase)
        if len(phases) == 1:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt), ExitStack() as restore:
        restore.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        build_engine(run / "model.onnx", run / "model.engine", BuildOptions(on_phase=on_phase))
    assert not list(run.glob("*.engine*"))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("init", "no CUDA-capable device"),
        ("parse", "the parser's own words"),
        ("build", "the builder's own words"),
        ("deserialize_cuda_engine", "the runtime's own words"),
        ("mem_alloc", "out of memory"),
        ("create_execution_context", "make a context"),
        ("set_tensor_address", "bind crops"),
        ("set_input_shape", "set the shape"),
        ("execute_async_v3", "could not run"),
    ],
)
def test_every_failure_is_reported_and_a_fall_back_is_never_silent(fake_gpu, cli, trained, call, words):
    fake_gpu.failing.add(call)
    message = cli.error("eval", trained, "digits", "--backend", "tensorrt")
    assert words in message
    assert "chatter" not in message
    fallen = cli("eval", trained, "digits").err
    assert all(text in fallen for text in ("Falling back", words, "runs on onnxruntime"))


def test_an_engine_that_disagrees_is_discarded(fake_gpu, cli, run):
    fake_gpu.score_error = 0.1
    assert "differ from the ONNX file's" in cli.error("export", run, "--trt")
    assert not list(run.glob("*.engine*"))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda run, gpu, patch: setattr(the_gpu(), "name", "Pretend Thor"), "on Pretend Orin; this machine has"),
        (lambda run, gpu, patch: patch.setattr(tensorrt, "__version__", "10.16.0"), "TensorRT 10.3.0"),
        (lambda run, gpu, patch: os.truncate(run / "model.engine", 999), "truncated"),
        (lambda run, gpu, patch: os.truncate(run / "model.onnx", 999), "an older model.onnx"),
        (lambda run, gpu, patch: (run / "model.engine.json").unlink(), "is missing"),
    ],
)
def test_an_unfit_engine_names_the_cause_and_the_rebuild(fake_gpu, cli, run, monkeypatch, spoil, cause):
    cli("export", run / "model.onnx", "--trt")
    spoil(run, fake_gpu, monkeypatch)
    message = cli.error("eval", run / "model.engine", "digits")
    assert cause in message
    assert f"edgecaps export {run / 'model.onnx'} --trt" in message


@pytest.mark.parametrize(("precision", "flag"), [("fp16", "--precisionConstraints=obey"), ("int8", "--int8")])
def test_on_tensorrt_8_the_trtexec_command_is_printed(fake_gpu, cli, run, monkeypatch, precision, flag):
    monkeypatch.setattr(tensorrt, "__version__", "8.6.2")
    command = shlex.split(cli.error("export", run, "--precision", precision, "--trt").splitlines()[-1])
    assert command[0].endswith("trtexec")
    assert {flag, "--maxShapes=crops:64x1x8x8", f"--onnx={run}/model.{precision}.onnx"} <= set(command)


def test_an_engine_record_without_metadata_still_opens(fake_gpu, cli, run):
    record = Path(cli.json("export", run / "model.onnx", "--trt")["engine"] + ".json")
    record.write_text(json.dumps({k: v for k, v in json.loads(record.read_text()).items() if k != "metadata"}))
    assert cli.json("eval", run / "model.engine", "digits")["top1"] > 0.95


def test_a_file_that_is_no_recognizer_is_refused_before_any_build(fake_gpu, cli, trained):
    model = onnx.load(trained / "model.onnx")
    Path("cut.onnx").write_bytes(model.SerializeToString()[:9000])
    del model.metadata_props[:]
    onnx.save(model, "foreign.onnx")
    for name, cause in ("cut.onnx", "truncated"), ("foreign.onnx", "not made by edgecaps"):
        (line,) = cli.error("eval", name, "digits").splitlines()
        assert cause in line
    assert not fake_gpu.calls["build"]

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import edgecaps
from edgecaps_runtime.system import machine
from tests.helpers import from_setup, need
from tests.standins import tensorrt
from tests.standins.hardware import Fault
from tests.standins.pycuda import driver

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
    from edgecaps.doctor import checks

    assert all(checks._engine(precision) for precision in ("fp32", "fp16", "int8"))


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
    assert row["latency_ms"]["median"] >= row["phases_ms"]["compute"]["median"] > 0
    assert row["layers_ms"]


def test_doctor_tries_all_three_precisions(any_gpu, cli):
    checks = json.loads(cli.attempt("doctor", "--json").out)["checks"]
    assert [check["status"] for check in checks if check["name"].startswith("Engine")] == ["ok"] * 3


def test_run_builds_an_engine_once_for_each_model_version_and_gpu(fake_gpu, cli, trained, arcface, film, monkeypatch):
    def builds_after_running(model):
        assert "TensorRT" in cli.json("run", model, "--source", film.path, "--max-frames", 1)["backend"]
        return fake_gpu.calls["build"]

    assert [builds_after_running(model) for model in (trained, trained, arcface)] == [1, 1, 2]
    assert fake_gpu.calls["warm timing cache"] == 1
    for engine in Path(os.environ["EDGECAPS_CACHE"]).rglob("*.engine"):
        engine.write_bytes(b"spoilt")
    assert builds_after_running(trained) == 3
    fake_gpu.name = "Pretend Thor"
    assert builds_after_running(trained) == 4
    monkeypatch.setattr(tensorrt, "__version__", "11.4.1")
    assert builds_after_running(trained) == 5


def test_buffers_are_allocated_once(fake_gpu, trained):
    with edgecaps.Recognizer(trained) as engine:
        before = fake_gpu.calls.copy()
        engine.scores(CROPS)
    assert (fake_gpu.calls - before).keys() == {"set_input_shape", "memcpy", "execute_async_v3", "synchronize"}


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
        ("set_input_shape", "set a batch"),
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
        (lambda run, gpu, patch: setattr(gpu, "name", "Pretend Thor"), "on Pretend Orin; this machine has"),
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


def test_on_a_jetson_the_fix_is_system_site_packages(cli, trained, monkeypatch):
    Path("release").write_text("# R36 (release), REVISION: 4.3, GCID: 1")
    monkeypatch.setattr(machine, "TEGRA_RELEASE", Path("release"))
    for module in "tensorrt", "tensorrt_rtx", "cv2":
        monkeypatch.setitem(sys.modules, module, None)
    checks = {check["name"]: check for check in json.loads(cli.attempt("doctor", "--json").out)["checks"]}
    assert checks["JetPack"]["detail"] == "6.1 or 6.2 (L4T 36.4)"
    for name in "TensorRT", "OpenCV":
        assert checks[name]["status"] == "problem"
        assert "--system-site-packages" in checks[name]["fix"]


def test_the_stand_in_fails_where_hardware_does(fake_gpu, trained):
    def faults(action, fault):
        with pytest.raises(Fault, match=fault):
            action()

    backend = edgecaps.Recognizer(trained).backend
    faults(lambda: driver.mem_alloc(4), "no current context")
    with backend._gpu.current():
        small, stream, locked = driver.mem_alloc(4), driver.Stream(), driver.pagelocked_empty(2, np.float32)
        faults(lambda: driver.memcpy_htod_async(small, np.zeros(1, np.float32), stream), "not page-locked")
        faults(lambda: driver.memcpy_htod_async(small, locked, stream), "past the end")
        locked[:] = 1, 0
        driver.memcpy_htod_async(small, locked[:1], stream)
        driver.memcpy_dtoh_async(locked[1:], small, stream)
        assert np.isnan(locked[1])
        stream.synchronize()
        assert locked[1] == 1
        context = backend._context = backend._engine.create_execution_context()
        faults(lambda: context.execute_async_v3(stream.handle), "shape is not set")
        context.set_input_shape("crops", (2, 1, 8, 8))
        faults(lambda: context.execute_async_v3(stream.handle), "address is not set")
        assert all(context.set_tensor_address(name, int(small)) for name in ("crops", "scores"))
        faults(lambda: context.execute_async_v3(stream.handle), "too small")
        backend._runtime = None
        assert fake_gpu.faults[-1] == "runtime destroyed before ['engine']"
        context = backend._context = stream = None
        small.free()
    backend.close()
    fake_gpu.faults.clear()


def public_names(owner, prefix=""):
    for name in getattr(owner, "__members__", None) or vars(owner):
        member = getattr(owner, name)
        is_own_class = isinstance(member, type) and member.__module__ == tensorrt.__name__
        if not name.startswith("_") and (is_own_class or owner is not tensorrt):
            yield prefix + name
            if is_own_class:
                yield from public_names(member, f"{prefix}{name}.")


@pytest.mark.parametrize("version", ["10.3", "11.4"])
def test_every_name_of_the_stand_in_is_in_the_real_bindings(version):
    """The product runs wholly on the stand-in in these tests, so it uses no name that the stand-in lacks."""
    folder, names = Path(from_setup("EDGECAPS_TEST_TENSORRT_BINDINGS")), list(public_names(tensorrt))
    script = "import operator, sys, tensorrt_bindings as t; operator.attrgetter(*sys.argv[1:])(t); print(t.__version__)"
    environment = os.environ | {"LD_LIBRARY_PATH": str(folder / "lib"), "PYTHONPATH": str(folder / version)}
    checked = subprocess.run([sys.executable, "-c", script, *names], env=environment, capture_output=True, text=True)
    assert {"IExecutionContext.execute_async_v3", "IBuilderConfig.progress_monitor", "ILogger.Severity.ERROR"} < set(
        names
    )
    assert checked.stdout.startswith(version), checked.stderr

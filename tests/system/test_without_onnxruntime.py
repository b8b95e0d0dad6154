"""As on a Jetson with some cores off, where importing onnxruntime aborts."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.helpers import EDGECAPS, SKY, put_modules_first, save_digits, save_image, standin_environment

ABORTS = "import os; open('imported', 'w'); os.abort()"


@pytest.fixture
def edgecaps(monkeypatch, run):
    put_modules_first(monkeypatch, standin_environment("gpu"), onnxruntime=ABORTS, torch="raise ImportError")
    return lambda *words: subprocess.run([*EDGECAPS, *map(str, words)], capture_output=True, text=True)


def test_doctor_names_it_and_still_tries_the_gpu(edgecaps):
    done = edgecaps("doctor", "--json")
    checks = {check["name"]: check for check in json.loads(done.stdout)["checks"]}
    assert (done.returncode, checks["onnxruntime"]["status"]) == (1, "problem")
    assert all(text in checks["onnxruntime"]["fix"] for text in ("signal 6", "cores", "nvpmodel"))
    assert checks["Engine, fp16"]["detail"] == "built and ran, but was not compared"


def test_engines_are_built_with_a_warning_and_then_run_without_importing_it(edgecaps, run):
    (run / "heldout.npz").unlink()  # the stand-in is slow without onnxruntime
    footage = "--source", SKY / "ir_drone_040.mp4", "--max-frames", 40
    for command in ("export", run / "model.onnx", "--trt", "--max-batch", 4), ("run", run, *footage):
        built = edgecaps(*command)
        assert (built.returncode, "was not compared" in built.stderr) == (0, True), built.stderr
    Path("imported").unlink()
    engine = run / "model.engine"
    for command in (
        ("run", run, *footage),
        ("run", engine, *footage),
        ("eval", engine, save_digits("d.npz", "test"), "--report", "report.html"),
        ("predict", engine, save_image(Path("a.png"))),
        ("profile", engine, "--batch", 1, "--seconds", 0, *footage),
    ):
        done = edgecaps(*command, "--json")
        assert (done.returncode, "runs on TensorRT" in done.stderr) == (0, True), done.stderr
    assert not Path("imported").exists()


def test_where_it_is_needed_the_message_has_the_cause_and_the_fix(edgecaps, run):
    for command in ("eval", run, "digits", "--backend", "onnxruntime"), ("export", run, "--precision", "int8"):
        done = edgecaps(*command)
        assert done.returncode == 1
        assert all(text in done.stderr for text in ("CPU cores are offline", "sudo nvpmodel -m 0"))

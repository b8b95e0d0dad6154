"""edgecaps as it is installed: from a wheel, and on a Jetson's Python."""

import json
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

from tests.helpers import ROOT, from_setup, save_digits


def output(*command):
    return subprocess.check_output([str(word) for word in command], text=True, timeout=600)


def test_a_wheel_runs_the_demo_from_another_folder():
    output(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT)
    (wheel,) = Path().glob("*.whl")
    packages = {name.partition("/")[0] for name in zipfile.ZipFile(wheel).namelist() if "dist-info" not in name}
    assert packages == {"edgecaps", "edgecaps_export", "edgecaps_calibration", "edgecaps_runtime"}
    output(sys.executable, "-m", "venv", "env")
    output("env/bin/pip", "install", "--quiet", "--no-deps", wheel)
    (site,) = Path("env/lib").glob("*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))  # and not the editable install's own .pth
    figures = json.loads(output("env/bin/edgecaps", "demo", "--epochs", 1, "--steps", 250, "--json"))
    assert figures["recall"] > 0.5
    assert figures["counts"]["right"]["out"]["car"] >= 10
    assert Path(figures["video"]).stat().st_size > 100_000


def test_a_jetsons_install_quantizes_runs_and_profiles(trained, film):
    python = from_setup("EDGECAPS_TEST_JETSON_PYTHON")
    installed = {
        package["name"]: package["version"]
        for package in json.loads(output(python, "-m", "pip", "list", "--format=json"))
    }
    assert output(python, "--version").startswith("Python 3.10")
    assert installed["numpy"].startswith("1.26")
    assert not installed.keys() & {"torch", "opencv-python"}

    def edgecaps(*words):
        return json.loads(output(python, "-m", "edgecaps", *words, "--json"))

    Path("model.onnx").write_bytes((trained / "model.onnx").read_bytes())
    int8 = edgecaps("export", "model.onnx", "--precision", "int8", "--calibration", save_digits("camera.npz", step=9))[
        "model"
    ]
    assert edgecaps("eval", int8, "digits", "--report", "report.html")["top1"] > 0.95
    assert edgecaps("run", int8, "--source", film.path, "--record", "r.mp4")["tracks"] == len(film.actors)
    assert edgecaps("profile", int8, "--seconds", 0, "--layers")["results"][0]["crops_per_second"] > 0
    assert edgecaps("doctor")["checks"][0]["name"] == "Board"

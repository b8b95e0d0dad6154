"""edgecaps as it is installed: from a wheel, and on a Jetson's Python."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.helpers import ROOT, from_setup, save_digits


def output(*command):
    return subprocess.check_output([str(word) for word in command], text=True, timeout=600)


def test_a_wheel_holds_every_file_of_the_four_packages():
    output(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT)
    (wheel,) = Path().glob("*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if "dist-info" not in name}
    packages = [ROOT / "edgecaps", *ROOT.glob("*/edgecaps_*")]
    assert len(packages) == 4
    files = ((package, file) for package in packages for file in package.rglob("*") if file.is_file())
    assert packed == {str(file.relative_to(package.parent)) for package, file in files if file.suffix != ".pyc"}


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

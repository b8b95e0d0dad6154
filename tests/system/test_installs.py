"""edgecaps as it is installed: from a wheel, on a Jetson's Python, and with an OpenCV that has GStreamer."""

import json
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

from tests.helpers import from_setup, read_events, save_digits

ROOT = Path(__file__).parents[2]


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
    figures = json.loads(output("env/bin/edgecaps", "demo", "--epochs", 5, "--json"))
    assert figures["object_accuracy"] >= 0.9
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


def test_gstreamer_pipelines(trained):
    python = from_setup("EDGECAPS_TEST_GSTREAMER_PYTHON")
    pipeline = "videotestsrc pattern=ball num-buffers=60 ! video/x-raw,width=320,height=240"
    output(python, "-m", "edgecaps", "run", trained, "--source", pipeline, "--events", "e")
    assert len(read_events("e")) == 60
    assert read_events("e")[-1]["objects"]
    live = "videotestsrc is-live=true ! queue"
    assert (
        json.loads(output(python, "-m", "edgecaps", "run", trained, "--source", live, "--max-frames", 5, "--json"))[
            "frames"
        ]
        == 5
    )
    failed = subprocess.run(
        [python, "-m", "edgecaps", "run", trained, "--source", "csi://0"], capture_output=True, text=True
    )
    assert "nvargus-daemon" in failed.stderr

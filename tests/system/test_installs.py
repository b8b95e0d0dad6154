"""edgecaps as it is installed: from a wheel, and on a Jetson's Python."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from subprocess import DEVNULL

from packaging.utils import canonicalize_name

from tests.commands.test_history import CONFIG, START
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
    pinned = (ROOT / "runtime/edgecaps_runtime/deploy/constraints.txt").read_text().splitlines()
    versions = {f"{canonicalize_name(name)}=={version}" for name, version in installed.items()}
    assert {line.split("==")[0] for line in versions - set(pinned)} <= {"edgecaps", "pip", "setuptools", "wheel"}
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


def test_a_bundle_installs_counts_as_the_desktop_does_and_upgrades_or_stays(cli, learnt, run, monkeypatch):
    """The bundle is made by an installed edgecaps, and is installed by JetPack's Python. Neither has a checkout."""
    shutil.copytree(learnt[0], run, dirs_exist_ok=True)
    shutil.copy(learnt[1], "yard.mp4")
    Path("c.toml").write_text(f'source = "yard.mp4"\ntoken = "hunter2"\nserve = 0\n{CONFIG}')
    prefix, secret = Path("a prefix").absolute(), 'p$ss "`x`" \\'
    monkeypatch.setenv("PYTHON", from_setup("EDGECAPS_TEST_JETPACK_PYTHON"))
    monkeypatch.setenv("NUMBA_OPT", "1")  # The installer then compiles the kernels sooner.

    def install(**variables):
        environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
        return subprocess.run(["b/install.sh", prefix], env=environment, stdin=DEVNULL, capture_output=True, text=True)

    def bundle(*flags, model=run):
        python = from_setup("EDGECAPS_TEST_JETSON_PYTHON")
        output(python, "-m", "edgecaps", "export", model, "--bundle", "b", "--config", "c.toml", *flags)

    def counts(*flags):
        return json.loads(output(prefix / "run", "--serve", "", "--start", START, "--json", *flags))["counts"]

    bundle(model=run / "detector.onnx")
    assert "needs EDGECAPS_TOKEN" in install().stderr
    assert (installed := install(EDGECAPS_TOKEN=secret)).returncode == 0, installed.stdout + installed.stderr
    assert (prefix / "environment").stat().st_mode & 0o777 == 0o600
    assert output(prefix / "current/with-environment", "printenv", "EDGECAPS_TOKEN") == secret + "\n"
    assert not list(prefix.glob("venvs/*/lib/*/site-packages/torch"))
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    first = counts()
    assert first == cli.json("run", learnt[0], "--source", "yard.mp4", "--config", "c.toml", "--serve", "")["counts"]

    with (prefix / "data/edgecaps.toml").open("a") as config:
        config.write('[[lines]]\nname = "drawn"\nfrom = [80, 0]\nto = [80, 120]\n')
    bundle("--precision", "fp16")
    assert "has been edited, and is kept" in install().stdout
    assert 'model = "models/model.onnx"' in (prefix / "data/edgecaps.toml").read_text()
    good = (prefix / "current").resolve()
    assert (good / "models/model.onnx").read_bytes() == (run / "model.fp16.onnx").read_bytes()

    os.truncate("b/models/model.onnx", 999)
    failed = install(EDGECAPS_TOKEN="another")
    assert output(prefix / "current/with-environment", "printenv", "EDGECAPS_TOKEN") == secret + "\n"
    assert (failed.returncode, "stays in use" in failed.stderr, (prefix / "current").resolve()) == (1, True, good)
    later = counts("--start", "2026-03-15T08:00Z")
    assert sum(later["drawn"]["out"].values()) == sum(later["east"]["out"].values()) == 5

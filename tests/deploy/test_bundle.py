"""What `export --bundle` writes. tests/system/test_installs.py installs it."""

import re
import shutil
import zipfile
from pathlib import Path

import pytest

from edgecaps.deploy import detector as export_detector
from edgecaps.options.cameras import RunOptions
from tests.helpers import ROOT

CONFIG = """# The yard. The password is hunter2.
token = "hunter2"
show = true
model = "/on/the/desktop"
mqtt = "mqtt://me:hunter2@broker/yard"  # Home Assistant's broker.
source = ["rtsp://me:hunter2@nvr/1", "rtsp://me:${GATE}@nvr/2", "rtsp://nvr/hunter2"]
# admin:hunter2
# source = "rtsp://me:hunter2@old/live"

[[lines]]
camera = "rtsp://me:hunter2@nvr/1"
from = [1, 1]
to = [9, 9]

[[cameras]]
source = "csi://1"
detector = "yolo"
detector_model = "yolo.onnx"
"""


def test_it_holds_no_secret_and_its_config_fits_the_device(cli, trained):
    Path("yolo.onnx").write_bytes(b"weights")
    Path("c.toml").write_text(CONFIG)
    said = cli("export", trained / "model.onnx", "--bundle", "b", "--config", "c.toml").err
    assert not [file for file in Path("b").rglob("*.*") if file.suffix != ".whl" and b"hunter2" in file.read_bytes()]
    variables = Path("b/variables.txt").read_text().split()
    assert re.fullmatch("CAMERA_1_.... CAMERA_3_.... MQTT_PASSWORD EDGECAPS_TOKEN GATE", " ".join(variables))
    assert all(name in said for name in variables)
    options = RunOptions.parse(config="b/edgecaps.toml")
    assert [len(camera.lines) for camera in options.each_camera()] == [1, 0, 0, 0]
    assert (options.mqtt, options.history, options.show) == (
        "mqtt://me:${MQTT_PASSWORD}@broker/yard",
        Path("history.db"),
        False,
    )
    assert ("b" / options.model).read_bytes() == (trained / "model.onnx").read_bytes()
    assert ("b" / options.cameras[0].detector_model).read_bytes() == b"weights"
    assert Path("b/edgecaps.toml").read_text().startswith("# This bundle has the recognizer in fp32.")
    requirements = Path("b/requirements.txt").read_text()
    assert "\nav==" in Path("b/constraints.txt").read_text()
    assert "numpy<2" in requirements
    assert not any(name in requirements for name in ("torch", "opencv", "pycuda"))


def test_its_wheel_has_every_file_and_is_the_same_each_time(cli, trained):
    wheels = []
    for _ in range(2):
        cli("export", trained / "model.onnx", "--bundle", "b", "--source", "csi://0")
        (wheel,) = Path("b").glob("*.whl")
        wheels.append(wheel.read_bytes())
    assert wheels[0] == wheels[1]
    assert zipfile.ZipFile(wheel).read("edgecaps_runtime/deploy/install.sh") == Path("b/install.sh").read_bytes()
    assert (
        zipfile.ZipFile(wheel).read(f"{wheel.name.split('-py3')[0]}.dist-info/licenses/NOTICE")
        == (ROOT / "NOTICE").read_bytes()
    )


@pytest.mark.parametrize(
    ("flags", "config", "cause"),
    [
        (["--bundle", "mine"], "", "no bundle's"),
        (["--bundle", "."], "", "no bundle's"),
        ([], "", "Add --bundle"),
        (["--bundle", "b"], "treshold = 1", "Did you mean threshold"),
        (["--bundle", "b"], 'source = "rtsp://me:hunter2@${HOST}/live"', "also a secret"),
        (["--bundle", "b"], "", "Add --source"),
        (["--bundle", "b", "--source", "0"], 'detector_model = "missing.onnx"', "no .onnx file"),
    ],
)
def test_a_wrong_folder_or_config_is_refused_and_nothing_is_written(cli, trained, flags, config, cause):
    Path("mine").mkdir(), Path("mine/notes.txt").touch(), Path("c.toml").write_text(config)
    message = cli.error("export", trained, "--config", "c.toml", *flags)
    assert cause in message
    assert "hunter2" not in message
    assert sorted(map(str, Path().rglob("*"))) == ["c.toml", "mine", "mine/notes.txt"]


def bundled(cli, model, config, *flags):
    Path("c.toml").write_text(config)
    cli("export", model, "--bundle", "b", "--config", "c.toml", *flags)
    return RunOptions.parse(config="b/edgecaps.toml")


@pytest.mark.parametrize(("key", "budget"), [("", 4000), ('record = "r.mp4"', None), ('tracks = "t.csv"', None)])
def test_a_default_budget_deletes_only_what_the_defaults_write(cli, trained, key, budget):
    options = bundled(cli, trained / "model.onnx", f"source = 0\n{key}")
    assert (options.max_disk_mb, bool(options.events)) == (budget, bool(budget))


@pytest.mark.parametrize(
    ("query", "is_kept"), [("p=hunter2", False), ("n=1&hunter2", False), ("channel=1&size=640x480&p=${P}", True)]
)
def test_any_text_in_a_query_may_be_a_secret(cli, trained, query, is_kept):
    (source,) = bundled(cli, trained / "model.onnx", f'source = "http://${{HOST}}/video?{query}"').source
    assert (query in source) == is_kept


def test_lines_carry_the_size_of_the_video_that_they_were_drawn_on(cli, trained, film):
    config = f'source = "{film.path}"\n[[lines]]\nfrom = [1, 1]\nto = [9, 9]'
    options = bundled(cli, trained / "model.onnx", config, "--source", "csi://0")
    assert (options.source, tuple(options.lines[0].frame)) == (["csi://0"], (480, 270))


def test_each_model_gets_the_fastest_precision_that_passes(cli, run, learnt, monkeypatch):
    for file in learnt[0].glob("detector.*"):
        shutil.copy(file, run)
    monkeypatch.setattr(export_detector, "_f1", lambda model, *_: 0.5 if b"int8" in model.SerializeToString() else 0.9)
    bundled(cli, run, "source = 0", "--precision", "int8")
    assert "the recognizer in int8 and the detector in fp16" in Path("b/edgecaps.toml").read_text()

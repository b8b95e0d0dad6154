import json
from pathlib import Path

import pytest

from edgecaps_runtime.system import machine
from tests.helpers import SKY, free_port, put_modules_first, standin_environment


def findings(cli, *flags):
    outcome = cli.attempt("doctor", "--json", *flags)
    report = json.loads(outcome.out)
    assert outcome.code == (not report["ok"])
    return {check["name"]: check for check in report["checks"]}


@pytest.mark.full
def test_it_tries_all_three_precisions_and_graphs(any_gpu, cli):
    checks = findings(cli)
    names = "Engine, fp32", "Engine, fp16", "Engine, int8", "Engine, detector", "CUDA graphs"
    assert [checks[name]["status"] for name in names] == ["ok"] * 5, checks


def test_on_a_jetson_the_fix_is_system_site_packages(cli, monkeypatch):
    Path("release").write_text("# R36 (release), REVISION: 4.3, GCID: 1")
    monkeypatch.setattr(machine, "TEGRA_RELEASE", Path("release"))
    missing = dict.fromkeys(["tensorrt", "tensorrt_rtx", "cv2", "torch"], "raise ImportError")
    put_modules_first(monkeypatch, standin_environment("jetson"), **missing)
    checks = findings(cli)
    assert checks["JetPack"]["detail"] == "6.1 or 6.2 (L4T 36.4)"
    for name in "TensorRT", "OpenCV":
        assert checks[name]["status"] == "problem"
        assert "--system-site-packages" in checks[name]["fix"]


def test_it_outlives_what_crashes_and_prints(cli, monkeypatch):
    crash = "import ctypes; print('chatter', flush=True); ctypes.string_at(0)"
    put_modules_first(monkeypatch, standin_environment(), cv2=crash, tensorrt=crash, torch="import os; os._exit(3)")
    checks = findings(cli)
    assert (checks["OpenCV"]["status"], checks["TensorRT"]["detail"]) == ("problem", "crashed")
    assert "signal 11" in checks["OpenCV"]["fix"]
    assert "exited with 3" in checks["torch"]["fix"]


def test_a_pyav_that_imports_and_opens_no_video_is_named(monkeypatch):
    from edgecaps import UserError
    from edgecaps.deploy.doctor import checks

    assert "decoded 10 frames" in checks.pyav()
    monkeypatch.setattr("edgecaps_runtime.sources.containers._ANY_TAGS", {"removed_option": 1})
    with pytest.raises(UserError, match=r"PyAV .* failed on a test clip .*removed_option"):
        checks.pyav()


def test_it_names_packages_in_the_home_folder(monkeypatch, tmp_path):
    from edgecaps import UserError
    from edgecaps.deploy.doctor import checks

    (tmp_path / "rich-1.dist-info").mkdir()
    (tmp_path / "rich-1.dist-info/METADATA").write_text("Name: rich")
    monkeypatch.setattr(checks.site, "getusersitepackages", lambda: str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(UserError, match=r"takes rich from .* PYTHONNOUSERSITE=1"):
        checks.packages()


def test_a_source_that_no_route_opens_is_a_problem(cli, monkeypatch):
    put_modules_first(monkeypatch, standin_environment(), torch="raise ImportError")
    dead = f"rtsp://me:s3cret@127.0.0.1:{free_port()}/yard"
    outcome = cli.attempt("doctor", "--source", SKY / "ir_drone_040.mp4", "--source", dead, "--source", "typo.mp4")
    assert outcome.code == 1
    assert all(text in outcome.out for text in ("a frame of 320x256", "connection refused", "typo.mp4 does not exist"))
    assert "s3cret" not in outcome.out + outcome.err

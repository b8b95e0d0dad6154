"""What users stored with an earlier release, made afresh by that release's own code."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

RELEASES = ["d0a0f96"]
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session", params=RELEASES)
def release_files(request, tmp_path_factory, film):
    archive = subprocess.run(["git", "archive", request.param], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs a clone that has the commit {request.param}")
    code, made = tmp_path_factory.mktemp("code"), tmp_path_factory.mktemp("made")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(code, filter="data")
    shutil.copy(film.path, made / "film.mp4")
    packages = os.pathsep.join(str(code / folder) for folder in (".", "export", "calibration", "runtime"))
    command = [sys.executable, Path(__file__).with_name("store.py"), code]
    subprocess.run(command, cwd=made, env=os.environ | {"PYTHONPATH": packages}, check=True)
    return made


@pytest.fixture(autouse=True)
def stored(release_files, own_folders, tmp_path):
    """A copy in the test's own folder."""
    shutil.copytree(release_files, tmp_path, dirs_exist_ok=True)

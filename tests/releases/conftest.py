"""What users stored with an earlier release, made afresh by that release's own code, since it is 100 MB."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def release_files(request, made_once, tmp_path_factory, film):
    """What store_RELEASE.py leaves, for the RELEASE that the test's module names."""
    release = request.module.RELEASE
    archive = subprocess.run(["git", "archive", release], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs a clone that has the commit {release}")

    def store(folder):
        code = tmp_path_factory.mktemp("code")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
            tar.extractall(code, filter="data")
        shutil.copy(film.path, folder / "film.mp4")
        packages = os.pathsep.join(str(code / part) for part in (".", "export", "calibration", "runtime"))
        command = [sys.executable, Path(__file__).with_name(f"store_{release}.py"), code]
        subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": packages}, check=True)

    return made_once(release, store)


@pytest.fixture(autouse=True)
def stored(release_files, own_folders, tmp_path):
    """A copy in the test's own folder."""
    shutil.copytree(release_files, tmp_path, dirs_exist_ok=True)

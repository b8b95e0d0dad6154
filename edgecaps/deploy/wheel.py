"""A wheel of the running edgecaps, and the list of packages that a device needs. No source checkout is required."""

import base64
import hashlib
import zipfile
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

PACKAGES = "edgecaps", "edgecaps_export", "edgecaps_calibration", "edgecaps_runtime"
JETSON = {"platform_release": "5.15.148-tegra", "sys_platform": "linux", "platform_machine": "aarch64"}
_WHEEL = "Wheel-Version: 1.0\nGenerator: edgecaps\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(folder: Path) -> None:
    """The same files always give the same bytes."""
    installed = distribution("edgecaps")
    stem = f"edgecaps-{installed.version}"
    files = {}
    for package in PACKAGES:
        root = Path(str(import_module(package).__file__)).parent
        for file in sorted(root.rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                files[file.relative_to(root.parent).as_posix()] = file.read_bytes()
    for name in "METADATA", "entry_points.txt", "licenses/LICENSE", "licenses/NOTICE":
        files[f"{stem}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{stem}.dist-info/WHEEL"] = _WHEEL.encode()
    record = "".join(f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items())
    files[f"{stem}.dist-info/RECORD"] = f"{record}{stem}.dist-info/RECORD,,\n".encode()
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def device_requirements(extra: str = "") -> str:
    """Returns the dependencies in pyproject.toml that apply on a Jetson, as a requirements file. They exclude torch."""
    lines = []
    for requirement in map(Requirement, distribution("edgecaps").requires or ()):
        if not requirement.marker or requirement.marker.evaluate(JETSON | {"extra": extra}):
            lines.append(f"{requirement.name}{requirement.specifier}\n")
    return "".join(lines)


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")

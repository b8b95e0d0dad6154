"""A wheel of the running edgecaps, and the list of packages that a device needs. No source checkout is required."""

import base64
import hashlib
import io
import zipfile
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

PACKAGES = "edgecaps", "edgecaps_export", "edgecaps_calibration", "edgecaps_runtime"
JETSON = {"platform_release": "5.15.148-tegra", "sys_platform": "linux", "platform_machine": "aarch64"}
_WHEEL = "Wheel-Version: 1.0\nGenerator: edgecaps\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def wheel() -> tuple[str, bytes]:
    """Returns the wheel's file name and content. The same files always give the same bytes."""
    installed = distribution("edgecaps")
    stem, files = f"edgecaps-{installed.version}", dict[str, bytes]()
    for package in PACKAGES:
        folder = Path(str(import_module(package).__file__)).parent
        own = (file for file in sorted(folder.rglob("*")) if file.is_file() and "__pycache__" not in file.parts)
        files |= {file.relative_to(folder.parent).as_posix(): file.read_bytes() for file in own}
    for name in "METADATA", "entry_points.txt", "licenses/LICENSE", "licenses/NOTICE":
        files[f"{stem}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{stem}.dist-info/WHEEL"] = _WHEEL.encode()
    record = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{stem}.dist-info/RECORD"] = "".join([*record, f"{stem}.dist-info/RECORD,,\n"]).encode()
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return f"{stem}-py3-none-any.whl", packed.getvalue()


def device_requirements(extra: str = "") -> str:
    """Returns the dependencies in pyproject.toml that apply on a Jetson, as a requirements file. They exclude torch."""
    every = map(Requirement, distribution("edgecaps").requires or ())
    wanted = [one for one in every if not one.marker or one.marker.evaluate(JETSON | {"extra": extra})]
    return "".join(f"{one.name}{one.specifier}\n" for one in wanted)


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")

"""Information about a Jetson board: its model, software release and power mode."""

import platform
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from edgecaps_runtime.system import machine

DEVICE_TREE_MODEL = Path("/sys/firmware/devicetree/base/model")
CPU_INFO = Path("/proc/cpuinfo")
# The key is a JetPack's first release of L4T, the Jetson's Linux.
_JETPACKS = {(32, 0): "4", (34, 0): "5", (36, 0): "6.0", (36, 4): "6.1 or 6.2", (38, 0): "7.0 or 7.1", (39, 0): "7.2+"}
MIN_L4T = (36, 4)


def board_name() -> str:
    """Returns a Jetson's model name, or the processor's name on other machines."""
    with suppress(OSError):
        return DEVICE_TREE_MODEL.read_text().strip("\0\n")
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.*)", CPU_INFO.read_text()):
            return found[1]
    return platform.processor() or platform.machine()


def l4t_version() -> tuple[int, int] | None:
    with suppress(OSError):
        if found := re.search(r"R(\d+) \(release\), REVISION: (\d+)", machine.TEGRA_RELEASE.read_text()):
            return int(found[1]), int(found[2])
    return None


def jetpack_of(l4t: tuple[int, int]) -> str:
    return next((name for first, name in reversed(_JETPACKS.items()) if l4t >= first), "3 or older")


def power_mode() -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        answer = subprocess.run(["nvpmodel", "-q"], capture_output=True, text=True, timeout=5).stdout
        if found := re.search(r"NV Power Mode: *(\S+)", answer):
            return found[1]
    return None

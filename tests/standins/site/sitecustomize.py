"""Puts the stand-ins that $EDGECAPS_TEST_STANDINS names into a new process, and so into its children too."""

import os
import platform
import sys

wanted = os.environ.get("EDGECAPS_TEST_STANDINS", "").split()
if "jetson" in wanted:
    platform.release = lambda: "5.15.148-tegra"
if "gpu" in wanted:
    from tests import standins

    sys.modules.update(standins.MODULES)
    standins.nvidia.has_nvidia_driver = lambda: True

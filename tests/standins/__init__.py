"""Strict stand-ins for tensorrt and pycuda. They compute with onnxruntime, and fail where real hardware does."""

import sys

from edgecaps.api import recognizer
from edgecaps.doctor import checks
from tests.standins import pycuda, tensorrt
from tests.standins.hardware import hardware
from tests.standins.pycuda import driver


def install(monkeypatch):
    hardware.__init__()
    for name, module in {"tensorrt": tensorrt, "pycuda": pycuda, "pycuda.driver": driver}.items():
        monkeypatch.setitem(sys.modules, name, module)
    for module in recognizer, checks:
        monkeypatch.setattr(module, "has_nvidia_driver", lambda: True)
    return hardware

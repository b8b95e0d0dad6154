"""Strict stand-ins for tensorrt, pycuda and cuda-bindings. They compute on the CPU, and fail where hardware does."""

import sys

from edgecaps_runtime.inference.tensorrt import nvidia
from tests.standins import pycuda, tensorrt
from tests.standins.cuda.bindings import driver as cuda_driver
from tests.standins.hardware import hardware
from tests.standins.pycuda import driver

MODULES = {"tensorrt": tensorrt, "pycuda": pycuda, "pycuda.driver": driver, "cuda.bindings.driver": cuda_driver}


def install(monkeypatch):
    hardware.__init__()
    for name, module in MODULES.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(nvidia, "has_nvidia_driver", lambda: True)
    return hardware

"""Discovery of the TensorRT library and the GPU."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.machine import require

BUILDERS = {"TensorRT": "tensorrt", "TensorRT-RTX": "tensorrt_rtx"}


@dataclass(frozen=True)
class TensorRT:
    """Either TensorRT or TensorRT-RTX. The two have the same Python names, but their plans are incompatible."""

    builder: str
    module: Any

    @classmethod
    def find(cls, builder: str | None = None) -> "TensorRT":
        """Imports the library named `builder`. The default is TensorRT if it is installed, and else TensorRT-RTX."""
        problems = []
        names = [builder] if builder else list(BUILDERS)
        for name in names:
            try:
                return cls(name, require(BUILDERS[name]))
            except UserError as problem:
                problems.append(problem)
        raise problems[0]

    @property
    def version(self) -> str:
        return str(self.module.__version__)

    @property
    def is_supported(self) -> bool:
        """Strongly typed networks are needed, and came with TensorRT 10."""
        return self.builder == "TensorRT-RTX" or int(self.version.split(".")[0]) >= 10

    def logger(self, messages: list[str]) -> Any:
        """Keeps the latest errors in `messages`. Most calls fail by returning None, and tell only the logger why."""
        base = self.module.ILogger

        class ErrorCollector(base):  # type: ignore[misc, valid-type]
            def __init__(self) -> None:
                base.__init__(self)

            def log(self, severity: Any, message: str) -> None:
                if int(severity) <= int(base.Severity.ERROR):
                    messages[:] = [*messages[-9:], message.strip()]

        return ErrorCollector()


class Gpu:
    """The first GPU and its primary CUDA context, which TensorRT shares. Get the instance from `the_gpu`."""

    def __init__(self) -> None:
        self.cuda: Any = require("pycuda.driver")
        try:
            self.cuda.init()
            device = self.cuda.Device(0)
            self.name = str(device.name())
            self._context = device.retain_primary_context()
        except self.cuda.Error as error:
            raise UserError(f"CUDA finds no usable GPU ({error}). Check the driver with: edgecaps doctor") from error

    @contextmanager
    def current(self) -> Iterator[None]:
        """Makes the CUDA context current on the calling thread for the length of the block."""
        self._context.push()
        try:
            yield
        finally:
            self.cuda.Context.pop()


@cache
def the_gpu() -> Gpu:
    """Its context is held until the process ends: a release would destroy the memory of every session and build."""
    return Gpu()


def has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True


def gpu_if_any() -> Gpu | None:
    try:
        return the_gpu()
    except UserError:
        return None

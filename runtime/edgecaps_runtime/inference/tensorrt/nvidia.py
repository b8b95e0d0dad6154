"""Finding TensorRT and the GPU."""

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
    """One of the two libraries. Their Python names agree; their plans do not."""

    builder: str
    module: Any

    @classmethod
    def find(cls, builder: str | None = None) -> "TensorRT":
        """The named library, or else TensorRT where it is installed and TensorRT-RTX where it is not."""
        problems = []
        for name in [builder] if builder else BUILDERS:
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
        """Strongly typed networks came with TensorRT 10."""
        return self.builder == "TensorRT-RTX" or int(self.version.split(".")[0]) >= 10

    def logger(self, messages: list[str]) -> Any:
        """A logger that keeps errors, since most calls fail by returning None and say why only there."""
        base = self.module.ILogger

        class Keeper(base):  # type: ignore[misc, valid-type]
            def __init__(self) -> None:
                base.__init__(self)

            def log(self, severity: Any, message: str) -> None:
                if int(severity) <= int(base.Severity.ERROR):
                    messages[:] = [*messages[-9:], message.strip()]

        return Keeper()


class Gpu:
    """The first GPU and its primary context, which TensorRT shares. Get it from `the_gpu`."""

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
        """Make the context current on this thread, whichever it is, for the length of the block."""
        self._context.push()
        try:
            yield
        finally:
            self.cuda.Context.pop()


@cache
def the_gpu() -> Gpu:
    """One context for every session and build, held until the process ends: releasing it would destroy their memory."""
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

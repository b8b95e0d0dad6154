"""The device, and the other processes when torchrun started several."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import torch
from torch import Tensor, distributed

from edgecaps_runtime.errors import UserError

Shared = TypeVar("Shared")


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @cached_property
    def precision(self) -> torch.dtype | None:
        """For the convolutions: 16 bits wherever the hardware computes in them."""
        if self.device.type == "cuda":
            return torch.bfloat16 if torch.cuda.get_device_capability(self.device)[0] >= 8 else torch.float16
        capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
        return torch.bfloat16 if capabilities.get("avx512_bf16") else None

    def total(self, values: Tensor) -> Tensor:
        if self.size > 1:
            distributed.all_reduce(values)
        return values

    def from_leader(self, value: Shared) -> Shared:
        box = [value]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]


@contextmanager
def join_team(device_name: str | None) -> Iterator[Team]:
    size = int(os.environ.get("WORLD_SIZE", 1))
    device = _device(device_name, int(os.environ.get("LOCAL_RANK", 0)))
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cudnn.deterministic = True
    keep_freed_memory()
    if size == 1:
        yield Team(device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Team(device, distributed.get_rank(), size)
    finally:
        distributed.destroy_process_group()


def _device(name: str | None, local_rank: int) -> torch.device:
    kind, _, number = (name or ("cuda" if torch.cuda.is_available() else "cpu")).partition(":")
    if kind == "cpu" and not number:
        return torch.device("cpu")
    if kind != "cuda" or (number and not number.isdecimal()):
        raise UserError(f"--device takes cpu, cuda or cuda:N, not {name!r}.")
    index = int(number or local_rank)
    if index >= torch.cuda.device_count():
        raise UserError(
            f"torch {torch.__version__} sees {torch.cuda.device_count()} GPUs, so there is no cuda:{index}. "
            "Check the driver and that torch is a CUDA build, or use --device cpu."
        )
    return torch.device("cuda", index)


def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and every CPU step then pays to fault it in again."""
    trim_threshold, mmap_threshold = -1, -3
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            for option in trim_threshold, mmap_threshold:
                ctypes.CDLL(None).mallopt(option, 2**29)

"""The training device, and communication with the other processes when torchrun has started several."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from edgecaps_runtime.errors import UserError

log = logging.getLogger(__name__)

Shared = TypeVar("Shared")


@dataclass(frozen=True)
class DistributedContext:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def is_leader(self) -> bool:
        return self.rank == 0

    @cached_property
    def precision(self) -> torch.dtype | None:
        """The 16-bit type for the convolutions, or None if the hardware has no native 16-bit arithmetic."""
        if self.device.type == "cuda":
            return torch.bfloat16 if torch.cuda.get_device_capability(self.device)[0] >= 8 else torch.float16
        capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
        return torch.bfloat16 if capabilities.get("avx512_bf16") else None

    def total(self, values: Tensor) -> Tensor:
        if self.size > 1:
            distributed.all_reduce(values)
        return values

    def from_leader(self, work: Callable[[], Shared]) -> Shared:
        """Only the leader does the `work`, since other machines may not see its disk. All wait for the result."""
        box: list[Any] = [work() if self.is_leader else None]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        result: Shared = box[0]
        return result


@contextmanager
def distributed_context(device_name: str | None) -> Iterator[DistributedContext]:
    size = int(os.environ.get("WORLD_SIZE", 1))
    device = _device(device_name, int(os.environ.get("LOCAL_RANK", 0)))
    with ExitStack() as restore:
        if device.type == "cuda":
            restore.enter_context(torch.cuda.device(device))
            restore.callback(setattr, torch.backends.cudnn, "deterministic", torch.backends.cudnn.deterministic)
            torch.backends.cudnn.deterministic = True
        if size > 1:
            # If it were imported later, this module would keep the process group in its default arguments. The group
            # would never be freed, and its threads could abort the process as Python exits.
            import_module("torch.distributed.nn")
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
            restore.callback(distributed.destroy_process_group)
        yield DistributedContext(device, distributed.get_rank() if size > 1 else 0, size)


def _device(name: str | None, local_rank: int) -> torch.device:
    wanted = name or ("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, number = wanted.partition(":")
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
    if _has_kernels_for(index):
        return torch.device("cuda", index)
    problem = f"torch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(index)}"
    if name:
        raise UserError(f"{problem}. Install a build for an older CUDA, or use --device cpu.")
    log.warning("%s, so the CPU is used. A build of torch for an older CUDA would be faster.", problem)
    return torch.device("cpu")


def _has_kernels_for(index: int) -> bool:
    """pip's torch calls a GTX 1080 or a V100 available, though it is built only for newer GPUs."""
    major, minor = torch.cuda.get_device_capability(index)
    built = [int(number) for name in torch.cuda.get_arch_list() for number in re.findall(r"\d+", name)[:1]]
    return not built or min(built) <= 10 * major + minor

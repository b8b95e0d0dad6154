"""Work on a stream happens only when it is synchronized, so a result that is read early is NaN."""

import itertools
import time

import numpy as np

from tests.standins.hardware import hardware

_addresses = itertools.count(256, 256)


class Error(Exception):
    pass


def init():
    if "init" in hardware.failing:
        raise Error("cuInit failed: no CUDA-capable device is detected")
    hardware.calls["init"] += 1


def get_driver_version():
    return 12060


class Device:
    def __init__(self, number):
        hardware.insist(hardware.calls["init"], "Device before init")

    def name(self):
        return hardware.name

    def retain_primary_context(self):
        hardware.calls["retain_primary_context"] += 1
        return Context()


class Context:
    def push(self):
        hardware.pushed.append(self)

    @staticmethod
    def pop():
        hardware.insist(hardware.pushed, "pop without push")
        hardware.pushed.pop()


class DeviceAllocation:
    def __init__(self, size):
        self._address = next(_addresses)
        hardware.memory[self._address] = np.full(size, 255, np.uint8)
        hardware.alive["memory"] += 1

    def __int__(self):
        return self._address

    def free(self):
        hardware.insist(not any(hardware.streams.values()), "free with work on a stream")
        hardware.block("free")
        hardware.release("memory", after=["execution context"] * (hardware.alive["stream"] == 1))
        del hardware.memory[self._address]


def mem_alloc(size):
    if not hardware.block("mem_alloc"):
        raise Error("cuMemAlloc failed: out of memory")
    return DeviceAllocation(size)


def pagelocked_empty(shape, dtype):
    hardware.block("pagelocked_empty")
    hardware.page_locked.append(np.empty(shape, dtype))
    hardware.page_locked[-1].view(np.uint8)[...] = 255  # as a float, NaN
    return hardware.page_locked[-1]


class Stream:
    def __init__(self):
        hardware.block("Stream")
        hardware.alive["stream"] += 1
        self.handle = next(_addresses)
        hardware.streams[self.handle] = []

    def synchronize(self):
        hardware.block("synchronize")
        while work := hardware.streams[self.handle]:
            work.pop(0)()

    def __del__(self):
        hardware.release("stream")


class Event:
    def __init__(self):
        hardware.use("Event")
        self._at = None

    def record(self, stream):
        self._at = None
        hardware.submit(stream.handle, lambda: setattr(self, "_at", time.perf_counter()))

    def time_till(self, other):
        hardware.insist(self._at and other._at, "an event was read before it happened")
        return 1000 * (other._at - self._at)


def _ends(host, device):
    hardware.use("memcpy")
    is_locked = any(np.shares_memory(host, locked) for locked in hardware.page_locked)
    hardware.insist(is_locked and host.flags.c_contiguous, "an asynchronous copy with memory that is not page-locked")
    hardware.insist(host.nbytes <= len(hardware.memory[int(device)]), "a copy past the end of a device buffer")
    return host.reshape(-1).view(np.uint8), hardware.memory[int(device)][: host.nbytes]


def _copy(name, target, source, address):
    def work():
        hardware.insist(address in hardware.memory, "a copy with memory that was freed")
        np.copyto(target, source)

    work.__name__ = name
    return work


def memcpy_htod_async(device, host, stream):
    here, there = _ends(host, device)
    hardware.calls["bytes up"] += host.nbytes
    hardware.submit(stream.handle, _copy("memcpy_htod_async", there, here, int(device)))


def memcpy_dtoh_async(host, device, stream):
    here, there = _ends(host, device)
    if hardware.capture is None:
        here[...] = 255
    hardware.submit(stream.handle, _copy("memcpy_dtoh_async", here, there, int(device)))


def memcpy_dtod_async(target, source, size, stream):
    hardware.use("memcpy")
    ends = [hardware.memory[int(device)] for device in (target, source)]
    hardware.insist(size <= min(map(len, ends)), "a copy past the end of a device buffer")
    hardware.submit(stream.handle, _copy("memcpy_dtod_async", *(end[:size] for end in ends), int(source)))

"""Process-wide settings. Only the command line changes them, since a library does not own its process."""

import atexit
import ctypes
import gc
import sys
from contextlib import suppress


def prepare_opencv() -> None:
    """Does nothing without OpenCV, since the commands that may open a video still work on images."""
    with suppress(ImportError):
        import cv2

        logging_api = cv2 if hasattr(cv2, "setLogLevel") else cv2.utils.logging
        logging_api.setLogLevel(0)  # OpenCV would log a message on every failed attempt to open a camera.
        # The pipeline's operations are too short to gain from threads, and the other cores are busy decoding.
        cv2.setNumThreads(1)


def collect_garbage_less() -> None:
    """Numba makes so many long-lived objects that searching them for cycles adds a second to each start and exit."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


def keep_freed_memory() -> None:
    """glibc returns each large tensor to the kernel, so every training step on a CPU would pay for page faults."""
    trim_threshold, mmap_threshold = -1, -3  # the numbers of mallopt's options
    if sys.platform == "linux":
        with suppress(AttributeError):  # A C library other than glibc may lack mallopt.
            for option in trim_threshold, mmap_threshold:
                ctypes.CDLL(None).mallopt(option, 2**29)

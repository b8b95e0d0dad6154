"""Settings of the whole process. The command line owns its process; the library never changes these."""

import atexit
import ctypes
import gc
import sys
from contextlib import suppress


def prepare_opencv() -> None:
    """For the commands that may open a video. Without OpenCV they still work on images."""
    with suppress(ImportError):
        import cv2

        logging_api = cv2 if hasattr(cv2, "setLogLevel") else cv2.utils.logging
        logging_api.setLogLevel(0)  # OpenCV repeats, for each try, that a camera does not open.
        cv2.setNumThreads(1)  # the pipeline's operations are too short to share out, and other cores are decoding


def collect_garbage_less() -> None:
    """Numba makes so many lasting objects that searching them for cycles adds a second to each start and exit."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


def keep_freed_memory() -> None:
    """glibc returns each large tensor to the kernel, and every CPU step then pays to fault it in again."""
    trim_threshold, mmap_threshold = -1, -3
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            for option in trim_threshold, mmap_threshold:
                ctypes.CDLL(None).mallopt(option, 2**29)

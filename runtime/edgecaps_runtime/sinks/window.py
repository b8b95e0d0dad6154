"""A sink that shows a window for each source. It must be called from the main thread."""

import os
import subprocess
import sys
import threading

import cv2

from edgecaps_runtime.drawing.overlay import annotate
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.result import Result

_QUIT_KEYS = (ord("q"), 27)  # 27 is Escape.


class Window:
    def __init__(self, stop: threading.Event) -> None:
        if not _can_open_windows():
            raise UserError(
                f"--show cannot open a window (DISPLAY is {os.environ.get('DISPLAY') or 'not set'}), or this OpenCV "
                "is headless. Watch in a browser with --serve 8080, or use --record."
            )
        self._stop = stop
        self._titles: set[str] = set()

    def write(self, result: Result) -> None:
        if result.closing:
            return
        title = f"edgecaps {result.frame.source}"
        cv2.imshow(title, annotate(result))
        key = cv2.waitKey(1)
        # GTK gives a visibility of -1 whether or not the window is open. Qt gives 0 once the window is closed.
        if key in _QUIT_KEYS or (title in self._titles and cv2.getWindowProperty(title, cv2.WND_PROP_VISIBLE) == 0):
            self._stop.set()
        self._titles.add(title)

    def close(self) -> None:
        cv2.destroyAllWindows()


def _can_open_windows() -> bool:
    """Tries in a child process, because OpenCV aborts the process in which a window fails to open."""
    probe = "import cv2; cv2.namedWindow('edgecaps'); cv2.destroyAllWindows()"
    try:
        return subprocess.run([sys.executable, "-c", probe], capture_output=True, timeout=20).returncode == 0
    except subprocess.TimeoutExpired:
        return False

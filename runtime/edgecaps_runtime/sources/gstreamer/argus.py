"""Why Argus, a Jetson's CSI camera service, failed. nvarguscamerasrc prints the reason, and posts no error with it."""

import threading
from typing import IO

REASONS = {
    "No cameras available": "Check the ribbon cable, the camera's number, and its overlay in jetson-io",
    "Invalid camera device specified": "Give a lower number, as in csi://0",
    "Failed to create CaptureSession": "Stop the program that has it, or run: sudo systemctl restart nvargus-daemon",
    "Frame Rate specified is greater than supported": "Ask for fewer frames a second, as in 'csi://0?fps=21'",
}


class ArgusLog:
    """Reads the child's output, and keeps only the messages in `REASONS`, since other lines may hold a password."""

    def __init__(self, output: IO[bytes]) -> None:
        self.reason = ""
        self._thread = threading.Thread(target=self._read, args=[output], name="argus", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Waits for the rest of what the child has printed. Call this once the child has ended."""
        self._thread.join(1)

    def _read(self, output: IO[bytes]) -> None:
        with output:
            while line := output.readline(4096):
                for text, fix in REASONS.items():
                    if text.encode() in line and not self.reason:
                        self.reason = f'Argus says "{text}". {fix}'

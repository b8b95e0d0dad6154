"""How many cameras like a measured one a machine can process in real time."""

import math
from typing import Any

MAX_LOAD = 0.8  # The rest is left for busier traffic and for the outputs.


def capacity(fps: float, loop_ms: float, processor_ms: float, cores: int) -> dict[str, Any]:
    """`loop_ms` is a frame's time on the one thread that all cameras share, and `processor_ms` that on all threads."""
    frames_per_second = {"the loop's thread": 1000 / loop_ms, "the processor's cores": 1000 * cores / processor_ms}
    limit = min(frames_per_second, key=frames_per_second.__getitem__)
    return {"cameras": math.floor(MAX_LOAD * frames_per_second[limit] / fps), "camera_fps": fps, "limit": limit}

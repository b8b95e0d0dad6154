"""Steps of this machine's clock. A device without a clock battery starts at a wrong time, which is set later."""

import time
from datetime import datetime, timezone

from edgecaps_runtime.sources import EARLIEST_YEAR
from edgecaps_runtime.types import Frame

EARLIEST = datetime(EARLIEST_YEAR, 1, 1, tzinfo=timezone.utc).timestamp()
MIN_STEP = 2.0  # seconds. A clock that only drifts is corrected by less.


def boot_of(frame: Frame) -> float:
    """Returns when the machine started, by the clock that stamped a live frame. It changes when the clock is set."""
    asleep = time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic()
    return frame.clock - frame.captured - asleep

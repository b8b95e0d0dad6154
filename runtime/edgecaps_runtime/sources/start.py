"""The time at which the filming of a file began."""

import time
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import is_image
from edgecaps_runtime.sources import Source

EARLIEST_YEAR = 1990  # A camera whose clock was never set writes the year 1904 or 1970 as a video's creation time.


class Start(NamedTuple):
    clock: float  # Unix time
    by: str  # where the time came from, as the user is told


def start_of(source: Source, file: Path | None, given: datetime | None) -> Start | None:
    """Returns None for a live camera."""
    if given:
        # An HTTP address may turn out to be a file, which is only known once it is opened.
        if source.live and not source.name.startswith("http"):
            raise UserError(f"--start says when a file began, and {source.name} is a camera. Leave it out.")
        return Start(given.timestamp(), "--start")
    if source.live:
        return None
    if file and file.is_dir():
        changes = [image.stat().st_mtime for image in file.iterdir() if is_image(image) and image.exists()]
        return Start(min(changes, default=time.time()), "its oldest image. If that is wrong, give --start")
    if file and file.is_file():
        try:
            created, seconds = (None, 0.0) if is_image(file) else _stated(file)
        except UserError:  # A video that does not open is reported when it is read.
            return None
        if created and created.year >= EARLIEST_YEAR:
            return Start(created.timestamp(), "its creation time. If that is wrong, give --start")
        by = "its last change less its length, since it states no creation time. If that is wrong, give --start"
        return Start(round(file.stat().st_mtime - seconds), by)
    return Start(round(time.time()), "the clock. If that is wrong, give --start")


def _stated(video: Path) -> tuple[datetime | None, float]:
    """Returns the creation time and the length in seconds that a video's header states."""
    import av  # PyAV is imported late, which saves memory with a USB or CSI camera.
    from dateutil.parser import isoparse

    from edgecaps_runtime.sources.containers import open_video

    seconds = 0.0
    with suppress(KeyError, ValueError), open_video(str(video)) as container:
        seconds = (container.duration or 0) / av.time_base
        tags = container.streams.video[0].metadata | container.metadata
        created = isoparse(tags["creation_time"])
        return created.replace(tzinfo=created.tzinfo or timezone.utc), seconds
    return None, seconds

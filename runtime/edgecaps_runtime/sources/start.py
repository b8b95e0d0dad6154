"""The time at which the filming of a file began."""

import time
from datetime import datetime
from pathlib import Path

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import is_image
from edgecaps_runtime.sources import Source, Start
from edgecaps_runtime.sources.capture import Capture
from edgecaps_runtime.sources.video_folder import VideoFolder

GIVEN = "--start"


def start_of(source: Source, file: Path | None, given: datetime | None, fps: float | None = None) -> Start | None:
    """Returns None for a live camera."""
    if given:
        # An HTTP address may turn out to be a file, which is only known once it is opened.
        if source.live and isinstance(source, Capture):
            raise UserError(f"--start says when a file began, and {source.name} is a camera. Leave it out.")
        return Start(given.timestamp(), GIVEN)
    if source.live:
        return None
    # PyAV is imported late, which saves memory with a USB or CSI camera.
    from edgecaps_runtime.sources.stamps import guessed_start, read_stamp, stated_starts

    if isinstance(source, VideoFolder):
        return source.start
    if file and file.is_dir():
        changes = [image.stat().st_mtime for image in file.iterdir() if is_image(image) and image.exists()]
        return Start(min(changes, default=time.time()), "its oldest image", is_guess=True)
    if file and file.is_file():
        stamp = read_stamp(file, fps)
        if not (stamp.is_readable or is_image(file)):  # A video that does not open is reported when it is read.
            return None
        return stated_starts([stamp])[0] or guessed_start(stamp)
    return Start(round(time.time()), "the clock", is_guess=True)

"""What video files state about when they were filmed, in their names and in their makers' tags."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

import av
from dateutil.parser import isoparse

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sources import EARLIEST_YEAR, Start
from edgecaps_runtime.sources.containers import filming_rate, frame_rate, open_video
from edgecaps_runtime.sources.name_times import time_in_name
from edgecaps_runtime.types import DEFAULT_FPS

APPLE_START = "com.apple.quicktime.creationdate"
AGREEMENT_SECONDS = 3  # A name and a tag are written up to this far apart.
ZONE_STEP, MAX_ZONE = 1800, 14 * 3600  # seconds


@dataclass
class Stamp:
    path: Path
    named: datetime | None
    precision: int  # of `named`, in seconds
    tagged: datetime | None = None
    maker: str = ""
    seconds: float = 0.0  # of filming, or 0 if the file does not say
    frames: int = 0
    is_readable: bool = False


def read_stamp(path: Path, fps: float | None = None) -> Stamp:
    stamp = Stamp(path, *time_in_name(path))
    with suppress(UserError), open_video(str(path.absolute())) as container:  # Damage is reported when it is read.
        stream = container.streams.video[0]
        rate = frame_rate(container) or DEFAULT_FPS
        ticks = stream.duration and stream.time_base and stream.duration * stream.time_base
        stored_seconds = max(float(ticks or (container.duration or 0) / av.time_base), 0)
        stamp.seconds = stored_seconds * rate / (fps or filming_rate(container) or rate)
        stamp.frames = round(stored_seconds * rate)
        stamp.tagged, stamp.maker = _tagged(stream.metadata | container.metadata)
        stamp.is_readable = True
    return stamp


def _tagged(tags: dict[str, str]) -> tuple[datetime | None, str]:
    tags = {key.lower(): text for key, text in tags.items()}
    handler = tags.get("handler_name", "")
    for key in APPLE_START, "creation_time":
        with suppress(KeyError, ValueError, OverflowError):
            moment = isoparse(tags[key])
            if not EARLIEST_YEAR <= moment.year <= 2200:
                continue
            if key == APPLE_START:
                return moment, "Apple"
            if "com.android.version" in tags:
                return moment, "Android"
            if "GoPro" in handler or "Ambarella" in handler:  # These write their local time as if it were UTC.
                return moment.replace(tzinfo=None), ""
            return moment, ""
    return None, ""


def stated_starts(stamps: Sequence[Stamp]) -> list[Start | None]:
    """Names lack a time zone. They get the one that all the files' tags agree on, or else this machine's."""
    shifts = [_zone_shifts(stamp) for stamp in stamps if stamp.named and stamp.tagged]
    agreed = set.intersection(*shifts) if shifts else set()
    return [_start(stamp, min(agreed, key=abs, default=0)) for stamp in stamps]


def _zone_shifts(stamp: Stamp) -> set[int]:
    """Returns what could be added to a name's time to match the tag, which may hold the start or the end."""
    if not stamp.named or not stamp.tagged or stamp.named.tzinfo:
        return {0}
    named = stamp.named.timestamp()
    apart = stamp.tagged.timestamp() - named
    shifts = set()
    for seconds in apart, apart - stamp.seconds:
        shift = round(seconds / ZONE_STEP) * ZONE_STEP
        if abs(seconds - shift) <= AGREEMENT_SECONDS and abs(shift) <= MAX_ZONE:
            is_local_as_utc = not stamp.maker and named + shift == stamp.named.replace(tzinfo=timezone.utc).timestamp()
            shifts.add(0 if is_local_as_utc else shift)
    return shifts


def _start(stamp: Stamp, zone_shift: int) -> Start | None:
    if stamp.tagged and stamp.maker == "Apple":
        return Start(stamp.tagged.timestamp(), "Apple's tag")
    if stamp.named and stamp.named.year >= EARLIEST_YEAR:
        return Start(stamp.named.timestamp() + zone_shift, "the time in its name")
    if stamp.tagged and stamp.maker == "Android":
        return Start(stamp.tagged.timestamp() - stamp.seconds, "its creation time less its length, as on Android")
    if stamp.tagged:
        return Start(stamp.tagged.timestamp(), "its creation time" + ("" if stamp.tagged.tzinfo else ", as local time"))
    return None


def guessed_start(stamp: Stamp) -> Start:
    by = "its last change less its length, since it states no time"
    return Start(round(stamp.path.stat().st_mtime - stamp.seconds), by, is_guess=True)

"""The order and the times of a folder's videos, which are settled before any of them is decoded."""

import logging
import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

import av

from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.imaging.images import natural_order
from edgecaps_runtime.sources import Start
from edgecaps_runtime.sources.containers import open_video
from edgecaps_runtime.sources.stamps import Stamp, guessed_start, read_stamp, stated_starts
from edgecaps_runtime.system.files import content_key

log = logging.getLogger(__name__)

MAX_FILES = 100_000
SLACK = 0.01  # seconds
SAME_START = 2.0  # seconds. The cameras of one recorder begin their files within this.
SEARCH_SECONDS = 2.0  # around a stated overlap, for the exact one
_GOPRO = re.compile(r"^G(?:OPR|[HXP](\d\d|[A-Z]{2}))(\d{4})\b")  # The chapter comes before the video's number.
_CHANNEL = re.compile(r"(?<![a-z])(?:ch|channel|cam|camera)[-_ ]?0*(\d{1,2})(?!\d)", re.IGNORECASE)
_RENAME = "Put each file's start in its name, as in 2026-03-14_08-00-00.mp4."


class Part(NamedTuple):
    stamp: Stamp
    offset: float  # seconds from the recording's start, as far as the files state it
    overlap: float  # seconds by which it is stated to begin before the earlier files end

    def begin_after(self, earlier: "Part", end: float) -> float:
        """Starts are stated in whole seconds, so a file that is less than one from the last's `end` continues it."""
        precision = self.stamp.precision - SLACK
        overlap = _repeated_seconds(earlier, self) if self.overlap > SLACK else None
        if overlap is None:
            overlap = self.overlap if self.overlap > precision else 0
        return end - overlap if end - overlap > self.offset - precision else self.offset


def arrange(files: Sequence[Path], fps: float | None) -> tuple[Start, list[Part]]:
    folder = files[0].parent
    if len(files) > MAX_FILES:
        raise UserError(f"{folder} is past the limit of {MAX_FILES:,} videos. Split it into several folders.")
    files = sorted(_without_copies(files), key=lambda file: natural_order(_GOPRO.sub(r"G\2-\1", file.name)))
    stamps = [read_stamp(file, fps) for file in files]
    starts = _starts(folder, stamps)
    dated = sorted(zip(starts, stamps, strict=True), key=lambda pair: pair[0].clock)
    _check_one_camera(folder, [(start.clock, stamp) for start, stamp in dated if stamp.named and not start.is_guess])
    first = dated[0][0]
    parts = _parts([(start.clock - first.clock, stamp) for start, stamp in dated])
    if repeated := [part.stamp.path.name for part in parts if part.overlap > part.stamp.precision - SLACK]:
        log.warning("%s: these begin before another ends, and that time is counted once: %s.", folder, some(repeated))
    return first._replace(by=f"its first file, {dated[0][1].path.name}, and {first.by}"), parts


def _without_copies(files: Sequence[Path]) -> list[Path]:
    sizes = {file: file.stat().st_size for file in files}
    repeats = Counter(sizes.values())
    originals: dict[object, Path] = {}
    for file in sorted(files, key=lambda file: len(file.name)):
        # Equal content under another stated time is kept, as when a recorder films a blank picture.
        key = (content_key(file), read_stamp(file).named) if sizes[file] and repeats[sizes[file]] > 1 else file
        if originals.setdefault(key, file) != file:
            log.warning("%s is a copy of %s, and is left out.", file, originals[key].name)
    return list(originals.values())


def _starts(folder: Path, stamps: Sequence[Stamp]) -> list[Start]:
    """Files that get the same start are played one after another, as the chapters of an action camera are."""
    stated = stated_starts(stamps)
    usual_seconds = median(stamp.seconds for stamp in stamps)
    known = [start for start in stated if start]
    undated = [stamp.path.name for stamp, start in zip(stamps, stated, strict=True) if stamp.is_readable and not start]
    if known and undated:
        raise UserError(f"The order in {folder} is unknown, since these state no time: {some(undated)}. {_RENAME}")
    if known:
        starts = [stated[0] or known[0]]
        for start in stated[1:]:
            starts.append(start or starts[-1])
        clocks = sorted({start.clock for start in starts})
        steps = [later - earlier for earlier, later in pairwise(clocks)]
        if len(clocks) < len(known):
            log.warning("%s: files that state the same start are taken for chapters, in the order of names.", folder)
        # Times that lie much closer together than the files are long are those of an export.
        if not steps or max(steps) > usual_seconds / 4 or all(stamp.named for stamp in stamps):
            return starts
    starts = [guessed_start(stamp) for stamp in stamps]
    ends = [start.clock + stamp.seconds for start, stamp in zip(starts, stamps, strict=True)]
    slack = min(SAME_START, usual_seconds / 4)
    fits = all(start.clock > end - slack for start, end in zip(starts[1:], ends, strict=False))
    how = "are timed by their last changes" if fits else "are taken to follow each other without a gap"
    log.warning("The files in %s state no usable times, so they go by name and %s. %s", folder, how, _RENAME)
    return starts if fits else [starts[0]] * len(stamps)


def _check_one_camera(folder: Path, named: Sequence[tuple[float, Stamp]]) -> None:
    for (clock, one), (later, other) in pairwise(named):
        stems = one.path.stem, other.path.stem
        is_chapter = later == clock and len({stem.rstrip("0123456789") for stem in stems}) == 1
        is_together = later - clock < min(SAME_START, one.seconds / 4, other.seconds / 4) and not is_chapter
        overlaps = later < clock + one.seconds - SAME_START or later == clock
        pair = f"{one.path.name} and {other.path.name} in {folder}"
        if is_together or (overlaps and _CHANNEL.findall(stems[0]) != _CHANNEL.findall(stems[1])):
            raise UserError(f"{pair} were filmed at the same time. Give each camera a folder of its own.")
        if overlaps and other.named and other.named.replace(fold=1).timestamp() != other.named.timestamp():
            raise UserError(f"{pair} are of the hour that the clocks repeat. Add the offset, as in 02-30-00+0100.")


def _parts(dated: Sequence[tuple[float, Stamp]]) -> list[Part]:
    usual_seconds = median(stamp.seconds for _, stamp in dated)
    parts = []
    previous = reach = chapter_end = -math.inf
    for stated, stamp in dated:
        offset = chapter_end if stated == previous else stated
        parts.append(Part(stamp, offset, max(reach - offset, 0)))
        previous = stated
        chapter_end = offset + (stamp.seconds if stamp.is_readable else usual_seconds)
        if stamp.is_readable:
            reach = max(reach, chapter_end)
    return parts


def _repeated_seconds(earlier: Part, later: Part) -> float | None:
    """A recorder that overlaps its files writes the same packets to both, which shows the overlap to the frame."""
    paths = str(earlier.stamp.path.absolute()), str(later.stamp.path.absolute())
    with suppress(UserError, av.FFmpegError), open_video(paths[0]) as before, open_video(paths[1]) as after:
        opening = bytes(next(after.demux(video=0)))
        stream = before.streams.video[0]
        if not (stream.duration and stream.time_base and earlier.stamp.seconds):
            return None
        tick = earlier.stamp.seconds / stream.duration
        end = (stream.start_time or 0) + stream.duration
        before.seek(end - round((later.overlap + 2 * SEARCH_SECONDS) / tick), stream=stream)
        for packet in before.demux(stream):
            if packet.pts is not None and packet.size == len(opening) and bytes(packet) == opening:
                seconds = (end - packet.pts) * tick
                if abs(seconds - later.overlap) < SEARCH_SECONDS:
                    return seconds
    return None

"""The result of the pipeline for one frame."""

from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime, timezone
from typing import Any

from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.types import Change, Counts, Crossing, Entry, Frame, TrackedObject, TrackSummary, Trouble, Visit


@dataclass(frozen=True)
class Result:
    frame: Frame
    objects: list[TrackedObject]
    changes: list[Change]
    readings: dict[str, str | None]
    _: KW_ONLY
    values: dict[str, float | None] = field(default_factory=dict)
    counts: Counts = field(default_factory=dict)
    # The part of `counts` that can no longer move to another label, so that none of its numbers ever falls.
    final_counts: Counts = field(default_factory=dict)
    crossings: list[Crossing] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    visits: list[Visit] = field(default_factory=list)
    settled: dict[int, str] = field(default_factory=dict)  # the label of each track whose counts just became final
    finished: list[TrackSummary] = field(default_factory=list)
    regions: Regions = field(default_factory=Regions)  # scaled to this frame
    renamed: list[tuple[str, str]] = field(default_factory=list)  # the old and new names of lines and zones
    shift: tuple[float, float] = (0.0, 0.0)  # pixels by which `regions` have followed a knock to the camera
    trouble: Trouble | None = None
    trouble_seconds: float = 0.0  # how long it has lasted, including the time that it took to recognize
    closing: bool = False  # The stream stopped without warning, so its latest frame is repeated as its last.
    # The history's sink adds these two.
    watched: float = 0.0  # seconds of unbroken work since the last result that it passed on
    pictures: dict[int | str, bytes] = field(default_factory=dict)  # JPEG thumbnails, by track id or zone name

    def header(self) -> dict[str, Any]:
        return {
            "frame": self.frame.index,
            "time": round(self.frame.time, 3),
            "timestamp": timestamp(self.frame.clock),
            "source": self.frame.source_name,
        }

    def to_json(self) -> dict[str, Any]:
        event = self.header() | {"objects": [found.to_json() for found in self.objects]}
        if self.readings:
            event |= {"readings": self.readings, "values": self.values}
        if self.counts:
            event |= {"counts": self.counts, "crossings": [crossing._asdict() for crossing in self.crossings]}
        if self.closing:
            event["closing"] = True
        if self.trouble:
            event["trouble"] = self.trouble.value
        return event


def timestamp(clock: float) -> str:
    return datetime.fromtimestamp(clock, timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")

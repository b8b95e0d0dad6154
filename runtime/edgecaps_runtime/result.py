"""The result of the pipeline for one frame."""

from dataclasses import dataclass, field, replace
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
    # A closing result repeats the camera's latest frame. It only ends the tracks that remained when the run stopped.
    closing: bool = False
    values: dict[str, float | None] = field(default_factory=dict)
    counts: Counts = field(default_factory=dict)
    # A new count may still move from one label to another for a while. This is the part of `counts` that can no longer
    # move, so none of its numbers ever decreases.
    final_counts: Counts = field(default_factory=dict)
    crossings: list[Crossing] = field(default_factory=list)
    finished: list[TrackSummary] = field(default_factory=list)
    trouble: Trouble | None = None
    regions: Regions = field(default_factory=Regions)  # The lines and zones are scaled to this frame's size.
    entries: list[Entry] = field(default_factory=list)
    visits: list[Visit] = field(default_factory=list)
    # This maps each track whose counts became final in this frame to the label that they were counted under.
    settled: dict[int, str] = field(default_factory=dict)
    renamed: list[tuple[str, str]] = field(default_factory=list)  # Each pair is a line's or a zone's old and new name.
    trouble_seconds: float = 0.0  # how long the trouble has lasted, including the time that it took to recognize
    shift: tuple[float, float] = (0.0, 0.0)  # pixels by which `regions` have followed a knock to the camera
    # The history's sink adds these two. The seconds are those of unbroken work since the last result that it passed
    # on, and the JPEG thumbnails are by track id or by zone name.
    watched: float = 0.0
    pictures: dict[int | str, bytes] = field(default_factory=dict)

    def closed_by(self, closing: "Result") -> "Result":
        """Merges this frame's result with the closing result that ends its tracks.

        The number of objects in each zone is taken from this frame's result, because the closing result has no objects.
        """
        counts = {
            name: kinds | {kind: now for kind, now in self.counts[name].items() if kind == "occupancy"}
            for name, kinds in closing.counts.items()
        }
        return replace(
            closing,
            objects=self.objects,
            changes=self.changes + closing.changes,
            closing=False,
            counts=counts,
            crossings=self.crossings + closing.crossings,
            finished=self.finished + closing.finished,
            trouble=self.trouble,
            trouble_seconds=self.trouble_seconds,
            shift=self.shift,
            entries=self.entries,
            renamed=self.renamed,
            visits=self.visits + closing.visits,
            settled=self.settled | closing.settled,
        )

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

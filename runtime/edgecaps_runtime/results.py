"""What the loop hands to its outputs."""

from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, Literal, NamedTuple

from edgecaps_runtime.arrays import Array, Box
from edgecaps_runtime.sources import Frame


class Sighting(NamedTuple):
    track: int
    box: tuple[int, int, int, int]
    label: str | None
    score: float
    inner_box: Box  # to a fraction of a pixel, and without its rim: what crops are cut from
    crop: Array | None  # what the model last saw of it

    def to_json(self) -> dict[str, Any]:
        return {"track": self.track, "box": self.box, "label": self.label, "score": round(self.score, 3)}


class Change(NamedTuple):
    kind: Literal["named", "changed", "ended"]
    sighting: Sighting


@dataclass(frozen=True)
class Result:
    frame: Frame
    objects: list[Sighting]
    changes: list[Change]
    readings: dict[str, str | None]
    closing: bool = False  # not a new frame: it only ends the tracks that were left when the run stopped

    def header(self) -> dict[str, Any]:
        clock = datetime.fromtimestamp(self.frame.clock, timezone.utc).isoformat(timespec="milliseconds")
        return {
            "frame": self.frame.index,
            "time": round(self.frame.time, 3),
            "timestamp": clock.replace("+00:00", "Z"),
            "source": self.frame.source_name,
        }

    def to_json(self) -> dict[str, Any]:
        event = self.header() | {"objects": [found.to_json() for found in self.objects]}
        return event | {"readings": self.readings} if self.readings else event

"""A line of text whenever a track is named or a zone's reading changes."""

from edgecaps_runtime.types import Result


class Console:
    def __init__(self) -> None:
        self._readings: dict[tuple[int, str], str | None] = {}

    def write(self, result: Result) -> None:
        lines = [
            f"track {found.track} is {'now ' * (kind == 'changed')}{found.label} ({found.score:.2f}) at {found.box}"
            for kind, found in result.changes
            if kind in ("named", "changed")
        ]
        for zone, reading in result.readings.items():
            if reading is not None and reading != self._readings.get((result.frame.source, zone)):
                self._readings[result.frame.source, zone] = reading
                lines.append(f"{zone} reads {reading}")
        for line in lines:
            print(f"{result.frame.source_name} {result.frame.time:8.2f} s  {line}", flush=True)

    def close(self) -> None:
        self._readings.clear()

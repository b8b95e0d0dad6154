"""The events of a track's life: it begins, is named, changes its label and ends. Sinks only format these events."""

from collections.abc import Iterable, Sequence

from edgecaps_runtime.types import Change, TrackedObject


class Lifecycle:
    def __init__(self) -> None:
        # This holds the latest `TrackedObject` of each track that has been reported and has not ended.
        self.latest: dict[int, TrackedObject] = {}
        self._labels: dict[int, str | None] = {}  # This holds the latest label of each track that has been named.

    def changes(self, objects: Sequence[TrackedObject], ended: Iterable[int]) -> list[Change]:
        changes = []
        for track in ended:
            self._labels.pop(track, None)
            if track in self.latest:
                changes.append(Change("ended", self.latest.pop(track)))
        for found in objects:
            if found.track not in self.latest:
                changes.append(Change("began", found))
            self.latest[found.track] = found
            if found.label != self._labels.get(found.track):
                changes.append(Change("changed" if found.track in self._labels else "named", found))
                self._labels[found.track] = found.label
        return changes

"""Motion blobs are not objects: objects that touch give one blob, and one behind a post gives several."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from edgecaps_runtime.imaging.boxes import areas, intersections, ious
from edgecaps_runtime.tracking.track import Track
from edgecaps_runtime.types import Array, Box

INSIDE = 0.5  # the share of a track's box that a blob must hold
PIECE = 0.6  # the share of a blob that a track's box must hold
ALONE_FOR = 0.5  # seconds for which a track must have had its own blob, or it may be a piece of the other
LONGEST_MERGE = 3.0  # seconds
LONGEST_GAP = 0.35  # seconds unseen, after which a track is no longer looked for in others' blobs


class Blobs:
    """One frame's blobs, against the tracks' predicted boxes."""

    def __init__(self, tracks: Sequence[Track], boxes: Array) -> None:
        self._tracks, self._boxes = tracks, boxes
        self._predicted = np.array([track.box for track in tracks])
        self._common = intersections(self._predicted, boxes)

    def merged(self, matches: dict[int, int], time: float) -> dict[int, dict[int, Box]]:
        """For each blob that holds several tracks, where each of them should be."""
        members = defaultdict(list)
        for row, track in enumerate(self._tracks):
            if not _may_merge(track, time):
                continue
            if row in matches:
                members[matches[row]].append(row)
            elif time - track.last_seen < LONGEST_GAP:
                column = int(self._common[row].argmax())
                if self._common[row, column] >= INSIDE * track.filter.width * track.filter.height:
                    members[column].append(row)
        return {
            column: dict(zip(rows, _fitted(self._predicted[rows], self._boxes[column]), strict=True))
            for column, rows in members.items()
            if len(rows) > 1
        }

    def pieces(self, matches: dict[int, int], free: set[int]) -> dict[int, list[int]]:
        """For each confirmed track that was matched, the free blobs that lie within it."""
        pieces = defaultdict(list)
        for column in sorted(free):
            row = int(self._common[:, column].argmax())
            is_within = self._common[row, column] > PIECE * areas(self._boxes[column, None])[0]
            if is_within and row in matches and self._tracks[row].id:
                pieces[row].append(column)
        return pieces

    def joined(self, row: int, column: int, pieces: Sequence[int]) -> Box:
        """A track's blob, with those of its pieces that make it more like the prediction."""
        box = self._boxes[column]
        for piece in self._boxes[list(pieces)]:
            choices = np.array([box, [*np.minimum(box[:2], piece[:2]), *np.maximum(box[2:], piece[2:])]])
            box = choices[ious(choices, self._predicted[row, None]).argmax()]
        return tuple(box.tolist())


def _may_merge(track: Track, time: float) -> bool:
    is_established = bool(track.id) and track.has_travelled and track.last_alone - track.began >= ALONE_FOR
    return is_established and time - track.last_alone < LONGEST_MERGE


def _fitted(predicted: Array, blob: Array) -> list[Box]:
    """The boxes, moved into the blob. Each side of the blob is a side of the box that is furthest that way."""
    extents = predicted[:, 2:] - predicted[:, :2]
    starts = np.minimum(np.maximum(predicted[:, :2], blob[:2]), blob[2:] - extents)
    for axis in 0, 1:
        first, last = predicted[:, axis].argmin(), predicted[:, axis + 2].argmax()
        if first != last:
            starts[first, axis], starts[last, axis] = blob[axis], blob[axis + 2] - extents[last, axis]
    starts = np.where(extents > blob[2:] - blob[:2], (blob[:2] + blob[2:] - extents) / 2, starts)
    return list(map(tuple, np.hstack([starts, starts + extents]).tolist()))

"""Scoring of a pipeline's tracks against the ground truth, as TrackEval's CLEAR and Identity metrics do it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from edgecaps.data.formats.mot import TrueBox
from edgecaps_runtime.imaging.boxes import areas, centres, ious
from edgecaps_runtime.types import Array, TrackedObject

# This IoU is below the usual 0.5, since one pixel is a sixth of a distant pedestrian's width.
MATCH_IOU = 0.3
# In loose matching, a box matches if its centre is inside the true box. But a box with over this many times the true
# box's area never matches.
LOOSE_AREA = 9
# A box with at least this share of its area in ignored regions is not scored, as in VisDrone.
IGNORED_SHARE = 0.5
_CONTINUITY_BONUS = 1000


@dataclass(frozen=True)
class FrameErrors:
    right: list[TrackedObject]
    missed: list[TrueBox]
    false: list[TrackedObject]
    misnamed: list[tuple[TrueBox, TrackedObject]]
    switched: list[TrackedObject]


@dataclass
class ClipScorer:
    loose: bool
    has_ids: bool
    counts: Counter[str] = field(default_factory=Counter)
    # The keys are (true label, predicted label).
    pairs: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)
    true_labels: Counter[str | None] = field(default_factory=Counter)
    # This counts the matched boxes, keyed by true id and by whether the label was right.
    by_object: Counter[tuple[int, bool]] = field(default_factory=Counter)
    # This counts the frames in which each pair of a true id and a track overlaps.
    _overlaps: Counter[tuple[int, int]] = field(default_factory=Counter)
    _objects: set[int] = field(default_factory=set)
    _tracks: set[int] = field(default_factory=set)
    # This maps each true id to the track that it last matched, however long ago.
    _last_track: dict[int, int] = field(default_factory=dict)
    # This maps each true id to the track that it matched in the previous frame.
    _previous: dict[int, int] = field(default_factory=dict)

    def add(self, truth: Sequence[TrueBox], objects: Sequence[TrackedObject]) -> FrameErrors:
        similarity = _similarity(truth, objects, self.loose)
        similarity *= similarity >= MATCH_IOU
        counts = np.array([true.counts for true in truth], bool)
        is_judged = similarity[counts].any(axis=0) | ~(
            similarity[~counts].any(axis=0) | _are_in_ignored_regions(truth, objects)
        )
        truth, similarity = [true for true in truth if true.counts], similarity[counts][:, is_judged]
        objects = [found for found, judged in zip(objects, is_judged, strict=True) if judged]
        matches = _assigned(similarity)
        pairs = [(truth[row], objects[column]) for row, column in matches.items()]
        misnamed = [(true, found) for true, found in pairs if found.label != true.label or found.label is None]
        named = sum(found.label is not None for found in objects)
        self.counts.update(frames=1, true=len(truth), found=len(objects), named=named, matched=len(pairs))
        self.counts.update(right=len(pairs) - len(misnamed))
        self.pairs.update((true.label, found.label) for true, found in pairs)
        self.by_object.update((true.id, found.label is not None and found.label == true.label) for true, found in pairs)
        self.true_labels.update(true.label for true in truth)
        self._tracks.update(found.track for found in objects)
        return FrameErrors(
            [found for true, found in pairs if found.label is not None and found.label == true.label],
            [true for row, true in enumerate(truth) if row not in matches],
            [found for column, found in enumerate(objects) if column not in matches.values()],
            misnamed,
            self._follow_ids(truth, objects, similarity) if self.has_ids else [],
        )

    def totals(self) -> Counter[str]:
        """Returns counts that can be summed over clips."""
        rows, columns = ({key: n for n, key in enumerate(keys)} for keys in (self._objects, self._tracks))
        frames = np.zeros((len(rows), len(columns)))
        for (identity, track), count in self._overlaps.items():
            frames[rows[identity], columns[track]] = count
        kept = int(frames[linear_sum_assignment(frames, maximize=True)].sum())
        return self.counts + Counter(id_matched=kept, objects=len(rows), tracks=len(columns))

    def _follow_ids(
        self, truth: Sequence[TrueBox], objects: Sequence[TrackedObject], similarity: Array
    ) -> list[TrackedObject]:
        """Updates the ID counts, and returns the ID switches: objects whose true id last matched another track."""
        self._objects.update(true.id for true in truth)
        if not similarity.size:
            return []
        self._overlaps.update((truth[row].id, objects[column].track) for row, column in np.argwhere(similarity))
        continues = np.array([[self._previous.get(true.id) == found.track for found in objects] for true in truth])
        matches = _assigned((similarity + _CONTINUITY_BONUS * continues) * (similarity > 0))
        now = {truth[row].id: objects[column] for row, column in matches.items()}
        switched = [found for key, found in now.items() if self._last_track.get(key, found.track) != found.track]
        self._previous = {key: found.track for key, found in now.items()}
        self._last_track |= self._previous
        self.counts.update(switches=len(switched))
        return switched


def figures_of(totals: Counter[str], has_ids: bool) -> dict[str, Any]:
    true, found, matched, right = (totals[name] for name in ("true", "found", "matched", "right"))
    figures = {
        "recall": matched / max(true, 1),
        "precision": matched / max(found, 1),
        "f1": 2 * matched / max(true + found, 1),
        "named_f1": 2 * right / max(true + totals["named"], 1),
        "label_accuracy": right / max(matched, 1),
        "frames": totals["frames"],
        "true_boxes": true,
        "missed": true - matched,
        "false": found - matched,
        "misnamed": matched - right,
        "tracks": totals["tracks"],
    }
    idf1 = 2 * totals["id_matched"] / max(true + found, 1)
    return figures | ({"idf1": idf1, "switches": totals["switches"], "objects": totals["objects"]} if has_ids else {})


def _are_in_ignored_regions(truth: Sequence[TrueBox], objects: Sequence[TrackedObject]) -> Array:
    """Returns which objects lie mostly inside ignored regions.

    IoU is not enough here.
    An ignored region may be a whole distant lane, which no single object overlaps enough to match.
    """
    regions = np.array([true.box for true in truth if not true.counts], float).reshape(-1, 1, 4)
    found = np.array([one.box for one in objects], float).reshape(-1, 4)
    sides = np.minimum(regions[..., 2:], found[:, 2:]) - np.maximum(regions[..., :2], found[:, :2])
    return np.asarray(sides.clip(0).prod(axis=2).sum(axis=0) >= IGNORED_SHARE * areas(found))


def _similarity(truth: Sequence[TrueBox], objects: Sequence[TrackedObject], loose: bool) -> Array:
    true, found = (np.array([one.box for one in side], float).reshape(-1, 4) for side in (truth, objects))
    if not loose:
        return ious(true, found)
    is_inside = ((true[:, None, :2] <= centres(found)) & (centres(found) <= true[:, None, 2:])).all(axis=2)
    return np.asarray(is_inside & (areas(found) <= LOOSE_AREA * areas(true)[:, None]), float)


def _assigned(similarity: Array) -> dict[int, int]:
    pairs = zip(*(side.tolist() for side in linear_sum_assignment(-similarity)), strict=True)
    return {row: column for row, column in pairs if similarity[row, column]}

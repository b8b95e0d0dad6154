"""Scoring of a pipeline's tracks against the ground truth, as TrackEval's CLEAR and Identity metrics do it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from edgecaps.data.formats.mot import TrueBox
from edgecaps_runtime.imaging.boxes import areas, centres, ious
from edgecaps_runtime.types import Array, TrackedObject

MATCH_IOU = 0.3  # below the usual 0.5, since one pixel is a sixth of a distant pedestrian's width
LOOSE_AREA = 9  # A loose match has its centre in the true box, and at most this many times its area.
IGNORED_SHARE = 0.5  # A box with at least this share of its area in ignored regions is not scored, as in VisDrone.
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
    pairs: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)  # by true and predicted label
    true_labels: Counter[str | None] = field(default_factory=Counter)
    by_object: Counter[tuple[int, bool]] = field(default_factory=Counter)  # matches, by true id and "label is right"
    _overlaps: Counter[tuple[int, int]] = field(default_factory=Counter)  # frames, by true id and track
    _objects: set[int] = field(default_factory=set)
    _tracks: set[int] = field(default_factory=set)
    _last_track: dict[int, int] = field(default_factory=dict)  # each true id's last match, however long ago
    _previous: dict[int, int] = field(default_factory=dict)  # each true id's match in the previous frame

    def add(self, truth: Sequence[TrueBox], objects: Sequence[TrackedObject]) -> FrameErrors:
        similarity = _similarity(truth, objects, self.loose)
        similarity[similarity < MATCH_IOU] = 0
        is_scored = np.array([true.counts for true in truth], bool)
        is_ignored = similarity[~is_scored].any(axis=0) | _are_in_ignored_regions(truth, objects)
        is_judged = similarity[is_scored].any(axis=0) | ~is_ignored
        similarity = similarity[is_scored][:, is_judged]
        truth = list(compress(truth, is_scored))
        objects = list(compress(objects, is_judged))

        matches = _assigned(similarity)
        right = []
        misnamed = []
        for row, column in matches.items():
            true, found = truth[row], objects[column]
            is_right = found.label is not None and found.label == true.label
            if is_right:
                right.append(found)
            else:
                misnamed.append((true, found))
            self.pairs[true.label, found.label] += 1
            self.by_object[true.id, is_right] += 1
        named = sum(found.label is not None for found in objects)
        self.counts.update(frames=1, true=len(truth), found=len(objects), named=named)
        self.counts.update(matched=len(matches), right=len(right))
        self.true_labels.update(true.label for true in truth)
        self._tracks.update(found.track for found in objects)
        missed = [true for row, true in enumerate(truth) if row not in matches]
        false = [found for column, found in enumerate(objects) if column not in matches.values()]
        switched = self._follow_ids(truth, objects, similarity) if self.has_ids else []
        return FrameErrors(right, missed, false, misnamed, switched)

    def totals(self) -> Counter[str]:
        """Returns counts that can be summed over clips."""
        rows = {identity: row for row, identity in enumerate(self._objects)}
        columns = {track: column for column, track in enumerate(self._tracks)}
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
    if has_ids:
        idf1 = 2 * totals["id_matched"] / max(true + found, 1)
        figures |= {"idf1": idf1, "switches": totals["switches"], "objects": totals["objects"]}
    return figures


def _are_in_ignored_regions(truth: Sequence[TrueBox], objects: Sequence[TrackedObject]) -> Array:
    """IoU is not enough: an ignored region may be a whole distant lane, which no object overlaps enough to match."""
    regions = _boxes([true for true in truth if not true.counts])[:, None]
    found = _boxes(objects)
    sides = np.minimum(regions[..., 2:], found[:, 2:]) - np.maximum(regions[..., :2], found[:, :2])
    return np.asarray(sides.clip(0).prod(axis=2).sum(axis=0) >= IGNORED_SHARE * areas(found))


def _similarity(truth: Sequence[TrueBox], objects: Sequence[TrackedObject], loose: bool) -> Array:
    true = _boxes(truth)
    found = _boxes(objects)
    if not loose:
        return ious(true, found)
    is_inside = ((true[:, None, :2] <= centres(found)) & (centres(found) <= true[:, None, 2:])).all(axis=2)
    return np.asarray(is_inside & (areas(found) <= LOOSE_AREA * areas(true)[:, None]), float)


def _boxes(objects: Sequence[TrueBox | TrackedObject]) -> Array:
    return np.array([one.box for one in objects], float).reshape(-1, 4)


def _assigned(similarity: Array) -> dict[int, int]:
    rows, columns = linear_sum_assignment(-similarity)
    return {int(row): int(column) for row, column in zip(rows, columns, strict=True) if similarity[row, column]}

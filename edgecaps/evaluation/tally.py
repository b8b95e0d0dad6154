"""Comparison of the crossings that a pipeline counts with a tally."""

import bisect
from collections.abc import Sequence
from typing import Any

from scipy.sparse import dok_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from edgecaps.data.formats.tally import Tallied
from edgecaps.evaluation.crossings import Crossed, CrossingLog
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.result import Result

TOLERANCE_SECONDS = 2.0
ANY_LABEL = "any"
# A match costs 1 plus its squared seconds. Leaving a crossing unmatched costs far more, and a sure one most.
_UNSURE_COST, _SURE_COST = 1e3, 1e6


class TallyScorer:
    def __init__(self, tally: Sequence[Tallied], first_frame: int, ignored_labels: Sequence[str]) -> None:
        ignored = {label.casefold() for label in ignored_labels}
        self._tally = [one for one in tally if (one.label or "").casefold() not in ignored]
        self._first_frame = first_frame
        self.log = CrossingLog(first_frame)
        self._start = self._end = 0.0

    def add(self, result: Result) -> None:
        self.log.add(result)
        self._end = result.frame.time
        if result.frame.index <= self._first_frame:
            self._start = self._end

    def check_length(self, name: object) -> None:
        latest = max((one.seconds for one in self._tally), default=0)
        if latest > self._end + TOLERANCE_SECONDS:
            raise UserError(
                f"{name} has a crossing at {latest:g} seconds, and the video ends at {self._end:.1f}. Check that it is "
                "this video's tally, and that its times are seconds from the start."
            )

    @property
    def true(self) -> Crossed:
        """The sure crossings, with their labels spelt as the pipeline spells them."""
        spellings = {(one.label or "").casefold(): one.label for one in self.log.crossings}
        true = Crossed()
        for one in self._scored:
            if one.sure:
                label = one.label or ANY_LABEL
                true[one.line, one.direction, spellings.get(label.casefold()) or label] += 1
        return true

    def figures(self) -> dict[str, Any]:
        return tally_figures(self._scored, self.log.crossings)

    @property
    def _scored(self) -> list[Tallied]:
        """A crossing just outside the scored frames may have been counted inside them, so it is unsure."""
        earliest = self._start - TOLERANCE_SECONDS
        latest = self._end + TOLERANCE_SECONDS
        near = [one for one in self._tally if earliest <= one.seconds <= latest]
        return [one._replace(sure=one.sure and self._start <= one.seconds <= self._end) for one in near]


def tally_figures(true: Sequence[Tallied], counted: Sequence[Tallied]) -> dict[str, Any]:
    sure = sum(one.sure for one in true)
    missed, extra = _errors(true, counted, named=False)
    errors = [_described("missed", one) for one in missed] + [_described("extra", one) for one in extra]
    return {
        "true": sure,
        "missed": len(missed),
        "extra": len(extra),
        "f1": _f1(sure, missed, extra),
        "named_f1": _f1(sure, *_errors(true, counted, named=True)),
        "errors": sorted(errors, key=lambda error: error["seconds"]),
    }


def _described(kind: str, crossing: Tallied) -> dict[str, Any]:
    line, direction, seconds, label, _ = crossing
    return {"kind": kind, "line": line, "direction": direction, "seconds": round(seconds, 2), "label": label}


def _f1(sure: int, missed: Sequence[Tallied], extra: Sequence[Tallied]) -> float:
    right = sure - len(missed)
    return 2 * right / (2 * right + len(missed) + len(extra)) if sure or extra else 1.0


def _errors(true: Sequence[Tallied], counted: Sequence[Tallied], *, named: bool) -> tuple[list[Tallied], list[Tallied]]:
    """Returns the missed and the extra crossings. Each true crossing has a column of its own, for staying unmatched."""
    counted = sorted(counted, key=lambda one: (one.line, one.direction, one.seconds))
    keys = [(one.line, one.direction, one.seconds) for one in counted]
    costs = dok_matrix((len(true), len(counted) + len(true)))
    for row, one in enumerate(true):
        costs[row, len(counted) + row] = _SURE_COST if one.sure else _UNSURE_COST
        first = bisect.bisect_left(keys, (one.line, one.direction, one.seconds - TOLERANCE_SECONDS))
        last = bisect.bisect_right(keys, (one.line, one.direction, one.seconds + TOLERANCE_SECONDS))
        for column in range(first, last):
            if not named or not one.label or one.label.casefold() == str(counted[column].label).casefold():
                costs[row, column] = 1 + (one.seconds - counted[column].seconds) ** 2
    columns = min_weight_full_bipartite_matching(costs.tocsr())[1].tolist() if true else []
    matched = set(columns)
    missed = [one for one, column in zip(true, columns, strict=True) if one.sure and column >= len(counted)]
    return missed, [one for column, one in enumerate(counted) if column not in matched]

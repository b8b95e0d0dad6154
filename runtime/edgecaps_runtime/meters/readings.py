"""Reading of a display, such as a meter, from the tracks of its digits.

The tracks' labels are averages, which follow a change at different moments, so each frame's own classes are read.
"""

import logging
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from edgecaps_runtime.counting.reading_rules import ImplausibleError, ReadingRules
from edgecaps_runtime.counting.zones import Regions, Zone, centre
from edgecaps_runtime.imaging.crop_files import REJECTED
from edgecaps_runtime.imaging.cropping import clip
from edgecaps_runtime.meters.marks import MAX_MINUS_HEIGHT, blank_places, contrast, punctuation
from edgecaps_runtime.meters.plausibility import MeterFilter
from edgecaps_runtime.meters.touching import has_touching_minus, has_touching_point
from edgecaps_runtime.tracking.confirmed import ConfirmedTrack
from edgecaps_runtime.tracking.labels import LabelPolicy
from edgecaps_runtime.types import Array, Box, PastReading

log = logging.getLogger(__name__)

HOLD_SECONDS = 2.0  # The previous reading is kept for this long while no new reading settles.
MISSING_SECONDS = 1.0  # A digit that has been undetected for less time than this may only be occluded.
# With frames this far apart, the display may change between any two, so a single frame can settle a reading.
TIME_LAPSE_SECONDS = 0.9
WARNING_SECONDS = 600.0


class Reading(NamedTuple):
    text: str | None = None
    value: float | None = None


class Meters:
    """A `Reader` for each of a camera's zones that has a reading."""

    def __init__(self, regions: Regions, labels: LabelPolicy) -> None:
        self._labels = labels
        self._readers: dict[str, Reader] = {}
        self.set_regions(regions)

    def set_regions(self, regions: Regions) -> None:
        """A zone keeps its reading as long as its name and its rules stay the same."""
        known = self._readers
        self._readers = {}
        for zone in regions.zones:
            if zone.reading:
                reader = known.get(zone.name)
                if not reader or reader.zone.reading != zone.reading:
                    reader = Reader(zone, zone.reading, self._labels)
                reader.zone = zone
                self._readers[zone.name] = reader

    def rename(self, renamed: Mapping[str, str]) -> None:
        self._readers = {renamed.get(name, name): reader for name, reader in self._readers.items()}

    def restore(self, readings: Mapping[str, Sequence[PastReading]]) -> None:
        for name, reader in self._readers.items():
            reader.restore(readings.get(name, []))

    def update(self, image: Array, tracks: Sequence[ConfirmedTrack], time: float) -> None:
        for reader in self._readers.values():
            reader.update(image, tracks, time)

    def finish(self, time: float) -> None:
        for reader in self._readers.values():
            reader.finish(time)

    def texts(self) -> dict[str, str | None]:
        return {name: reader.settled.text for name, reader in self._readers.items()}

    def values(self) -> dict[str, float | None]:
        return {name: reader.settled.value for name, reader in self._readers.items()}


class Reader:
    def __init__(self, zone: Zone, rules: ReadingRules, labels: LabelPolicy) -> None:
        self.zone = zone
        self.settled = Reading()
        self._rules = rules
        self._labels = labels
        self._filter = MeterFilter(rules)
        # Only a model of digits has blanks. Another may read something of one flat colour, such as an indicator lamp.
        self._has_digits = any(map(str.isdecimal, labels.classes))
        # The latest frames in a row that agree on a text.
        self._text: str | None = None
        self._frames = 0
        self._scores = np.zeros(0)  # each digit's sum over those frames
        self._since = 0.0

        self._only_text: str | None = None  # what every frame so far has shown, until it settles
        self._began: float | None = None
        self._times = deque[float](maxlen=3)
        self._confirmed_at = 0.0
        self._warned_at = -WARNING_SECONDS

    def restore(self, past: Sequence[PastReading]) -> None:
        """New values are checked against these readings from before a restart."""
        for text, first, last in past:
            with suppress(ImplausibleError):  # The zone's rules may have changed since the reading was stored.
                if number := self._rules.number(text):
                    self._filter.restore(number, first, last)

    def update(self, image: Array, tracks: Sequence[ConfirmedTrack], time: float) -> None:
        digits = [track for track in tracks if self.zone.holds(track.row.box)]
        text, scores = self._read_frame(image, digits, time)
        if self._began is None:
            self._began = time
        if text != self._text or len(scores) != len(self._scores) or not self._frames:
            self._text = text
            self._frames = 0
            self._scores = np.zeros(len(scores))
            self._since = time
        self._frames += 1
        self._scores += scores
        is_sure = text is not None and self._scores.min() >= self._labels.threshold * self._frames
        self._times.append(time)
        interval = min(np.diff(self._times), default=0)
        is_steady = time - self._since >= self._rules.settle or interval >= max(TIME_LAPSE_SECONDS, self._rules.settle)
        self._only_text = text if is_sure and not is_steady and self._since == self._began else None
        if text and is_sure and is_steady:
            self._settle(text, time)
        if time - self._confirmed_at > HOLD_SECONDS + self._rules.settle:
            self.settled = Reading()

    def finish(self, time: float) -> None:
        """Accepts a text that every frame showed, if the input was too short for the text to settle, as a photo is."""
        if self._only_text:
            self._settle(self._only_text, time)
        self._only_text = None

    def _settle(self, text: str, time: float) -> None:
        try:
            if number := self._rules.number(text):
                self._filter.accept(number, time)
        except ImplausibleError as rule:
            self._warn(time, f"seems to read {text}, which is passed over because of {rule}.")
            return
        self.settled = Reading(text, number.value if number else None)
        self._confirmed_at = time

    def _read_frame(self, image: Array, tracks: list[ConfirmedTrack], time: float) -> tuple[str | None, list[float]]:
        """Returns the text in this frame, or None if it is unreadable, and the score of each digit."""
        places = self._places(image, tracks, time)
        blanks = blank_places([contrast(image, box) for box, _ in places])
        # A score threshold of 0 means that the user wants a reading in any case, even when every position looks blank.
        if not self._has_digits or (all(blanks) and not self._labels.threshold):
            blanks = [False] * len(places)
        marks: list[tuple[float, str]] = []
        scores = []
        for (box, track), is_blank in zip(places, blanks, strict=True):
            if track.votes.latest is None:
                return None, []
            likeliest, score = track.votes.latest
            label = self._labels.classes[likeliest]
            if label in self._labels.ignored and label != REJECTED:
                continue
            if is_blank and all(mark == "-" for _, mark in marks):
                continue
            if is_blank or label == REJECTED:
                return None, []
            marks.append((centre(box)[0], label))
            scores.append(score)
        if marks and self._has_digits and self._rules.punctuation:
            boxes = [box for box, _ in places]
            found = punctuation(image, boxes, float(self.zone.polygon[:, 0].min()))
            marks += found
            if self._hides_a_mark(image, boxes, {mark for _, mark in found}, time):
                return None, []
        return "".join(mark for _, mark in sorted(marks)) or None, scores

    def _hides_a_mark(self, image: Array, digits: Sequence[Box], found: set[str], time: float) -> bool:
        """Warns of a minus or a point that seems to touch a digit, unless it is `found` or the rules decide it."""
        rules = self._rules
        may_be_negative = "-" not in found and rules.range[0] < 0 and not rules.only_rises
        if may_be_negative and has_touching_minus(image, digits):
            self._warn(time, "has no reading, because a minus seems to touch a digit. Move the camera closer.")
            return True
        has_point = bool(found - {"-"})
        if rules.decimals is None and not has_point and has_touching_point(image, digits):
            self._warn(time, "has no reading, because a point seems to touch a digit. Give the zone its decimals.")
            return True
        return False

    def _warn(self, time: float, message: str) -> None:
        if time - self._warned_at >= WARNING_SECONDS:
            log.warning("%s %s", self.zone.name, message)
            self._warned_at = time

    def _places(self, image: Array, tracks: list[ConfirmedTrack], time: float) -> list[tuple[Box, ConfirmedTrack]]:
        """Returns the digits from left to right, or none if one has just gone missing and no other has its place."""
        if self._rules.punctuation:  # A large decimal point gets a track of its own, but it is not a digit.
            heights = [track.row.box[3] - track.row.box[1] for track in tracks]
            least = 1.5 * MAX_MINUS_HEIGHT * max(heights, default=0)
            tracks = [track for track, height in zip(tracks, heights, strict=True) if height > least]
        seen = []
        missing = []
        for track in tracks:
            if not track.row.misses:
                if box := clip(track.row.box, image):
                    seen.append((box, track))
            elif time - track.row.last_seen < MISSING_SECONDS:
                missing.append(track.row.box)
        for left, _, right, _ in missing:
            if not any(box[0] < right and left < box[2] for box, _ in seen):
                return []
        return sorted(seen, key=lambda place: place[0])

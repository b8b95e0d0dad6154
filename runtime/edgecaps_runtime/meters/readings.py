"""Reading of a display, such as a meter, from the tracks of its digits.

After the display changes, the tracks' labels, which are averaged over time, change to the new digits at different
moments. The whole display is therefore read from each frame's own classifications.
"""

import logging
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from edgecaps_runtime.counting.reading_rules import ImplausibleError, ReadingRules
from edgecaps_runtime.counting.zones import Zone, centre
from edgecaps_runtime.imaging.crop_files import REJECTED
from edgecaps_runtime.imaging.cropping import clip
from edgecaps_runtime.meters.marks import MAX_MINUS_HEIGHT, blank_places, contrast, punctuation
from edgecaps_runtime.meters.plausibility import MeterFilter
from edgecaps_runtime.meters.touching import has_touching_minus, has_touching_point
from edgecaps_runtime.tracking.labels import LabelPolicy
from edgecaps_runtime.types import Array, Box, PastReading

log = logging.getLogger(__name__)

HOLD_SECONDS = 2.0  # The previous reading is kept for this long while no new reading settles.
MISSING_SECONDS = 1.0  # A digit that has been undetected for less time than this may only be occluded.
# When frames are at least this far apart, the display may change between any two frames, so a single frame can settle a
# reading.
TIME_LAPSE_SECONDS = 0.9
WARNING_SECONDS = 600.0


class Reading(NamedTuple):
    text: str | None = None
    value: float | None = None


class Digit(NamedTuple):
    """The part of a track's state that a `Reader` needs."""

    box: Box
    is_seen: bool
    last_seen: float
    latest: tuple[int, float] | None  # This is the class index and score of the latest classification.


class Reader:
    def __init__(self, zone: Zone, rules: ReadingRules, labels: LabelPolicy) -> None:
        self.zone, self._rules, self._labels = zone, rules, labels
        # A position with little contrast is taken to be blank, but only if some of the model's classes are digits.
        # Another model may read something of one flat colour, such as an indicator lamp, which would be mistaken for a
        # blank.
        self._has_digits = any(map(str.isdecimal, labels.classes))
        self.settled = Reading()
        # This is set while every frame since the first has shown the same text, and that text has not yet settled.
        self._only_text: str | None = None
        self._text: str | None = None  # This is the text that the latest consecutive frames agree on.
        # Each digit's score is summed over the frames that agree on `_text`.
        self._scores, self._frames = np.zeros(0), 0
        self._began: float | None = None
        self._times = deque[float](maxlen=3)
        self._since = self._confirmed_at = 0.0
        self._history = MeterFilter(rules)
        self._warned_at = -WARNING_SECONDS

    def recall(self, past: Sequence[PastReading]) -> None:
        """Restores the readings from before a restart, so that new values are checked against them."""
        for text, first, last in past:
            with suppress(ImplausibleError):  # The zone's rules may have changed since the reading was stored.
                if number := self._rules.number(text):
                    self._history.recall(number, first, last)

    def update(self, image: Array, tracks: Sequence[Digit], time: float) -> None:
        text, scores = self._read_frame(image, [track for track in tracks if self.zone.holds(track.box)], time)
        self._began = time if self._began is None else self._began
        if text != self._text or len(scores) != len(self._scores) or not self._frames:
            self._text, self._scores, self._frames, self._since = text, np.zeros(len(scores)), 0, time
        self._scores, self._frames = self._scores + scores, self._frames + 1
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
                self._history.accept(number, time)
        except ImplausibleError as rule:
            self._warn(time, f"seems to read {text}, which is passed over because of {rule}.")
            return
        self.settled, self._confirmed_at = Reading(text, number.value if number else None), time

    def _read_frame(self, image: Array, tracks: Sequence[Digit], time: float) -> tuple[str | None, list[float]]:
        """Returns the text in this frame, or None if it is unreadable, and the score of each digit."""
        places = self._places(image, tracks, time)
        blanks = blank_places([contrast(image, box) for box, _ in places])
        # A score threshold of 0 means that the user wants a reading in any case, even when every position looks blank.
        if not self._has_digits or (all(blanks) and not self._labels.threshold):
            blanks = [False] * len(places)
        marks: list[tuple[float, str]] = []
        scores = []
        for (box, track), is_blank in zip(places, blanks, strict=True):
            if (latest := track.latest) is None:
                return None, []
            label = self._labels.classes[latest[0]]
            if label in self._labels.ignored and label != REJECTED:
                continue
            if is_blank and all(mark == "-" for _, mark in marks):
                continue
            if is_blank or label == REJECTED:
                return None, []
            marks.append((centre(box)[0], label))
            scores.append(latest[1])
        if marks and self._has_digits and self._rules.punctuation:
            boxes = [box for box, _ in places]
            marks += (found := punctuation(image, boxes, float(self.zone.polygon[:, 0].min())))
            if self._hides_a_mark(image, boxes, {mark for _, mark in found}, time):
                return None, []
        return "".join(mark for _, mark in sorted(marks)) or None, scores

    def _hides_a_mark(self, image: Array, digits: Sequence[Box], found: set[str], time: float) -> bool:
        """Returns whether a minus or a point seems to touch a digit, and warns if so.

        A minus or a point is not searched for if it is already among the marks `found`, or if the zone's rules exclude
        it or already give its place.
        """
        rules, has_point = self._rules, bool(found - {"-"})
        may_be_negative = "-" not in found and rules.range[0] < 0 and not rules.only_rises
        if may_be_negative and has_touching_minus(image, digits):
            self._warn(time, "has no reading, because a minus seems to touch a digit. Move the camera closer.")
        elif rules.decimals is None and not has_point and has_touching_point(image, digits):
            self._warn(time, "has no reading, because a point seems to touch a digit. Give the zone its decimals.")
        else:
            return False
        return True

    def _warn(self, time: float, message: str) -> None:
        if time - self._warned_at >= WARNING_SECONDS:
            log.warning("%s %s", self.zone.name, message)
            self._warned_at = time

    def _places(self, image: Array, tracks: Sequence[Digit], time: float) -> list[tuple[Box, Digit]]:
        """Returns the digits and their boxes from left to right.

        The list is empty if a digit has recently stopped being detected, and no other digit has taken its place.
        """
        if self._rules.punctuation:  # A large decimal point gets a track of its own, but it is not a digit.
            tallest = max((track.box[3] - track.box[1] for track in tracks), default=0)
            tracks = [track for track in tracks if track.box[3] - track.box[1] > 1.5 * MAX_MINUS_HEIGHT * tallest]
        seen = [(box, track) for track in tracks if track.is_seen and (box := clip(track.box, image))]
        for lost in (track for track in tracks if not track.is_seen and time - track.last_seen < MISSING_SECONDS):
            if not any(box[0] < lost.box[2] and lost.box[0] < box[2] for box, _ in seen):
                return []
        return sorted(seen, key=lambda place: place[0])

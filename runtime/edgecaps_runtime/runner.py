"""The camera loop: detect, follow, crop, classify in one batch, report."""

import itertools
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from edgecaps_runtime.analytics.zones import Zone
from edgecaps_runtime.detectors import Detector
from edgecaps_runtime.imaging.cropping import crop
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.pipeline import LabelPolicy, View
from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.sources import Source
from edgecaps_runtime.sources.feeds import Feeds
from edgecaps_runtime.types import Frame


class Loop:
    """Without a recognizer it only finds and follows, which is what collecting crops needs."""

    def __init__(
        self,
        sources: Sequence[Source],
        make_detector: Callable[[], Detector],
        recognizer: Recognizer | None,
        naming: LabelPolicy,
        zones: Sequence[Zone] = (),
    ) -> None:
        self.stop = threading.Event()
        self._recognizer, self._feeds = recognizer, Feeds(sources, self.stop)
        ids = itertools.count(1)
        self._views = [
            View(make_detector(), [zone for zone in zones if zone.source in (None, number)], naming, ids)
            for number in range(len(sources))
        ]
        self.stats = Stats(self._feeds.feeds)

    def run(self, sinks: Sequence[Sink], max_frames: int | None = None) -> Stats:
        """Run until the sources end, `stop` is set, a signal comes, or `max_frames` in all are done."""
        with _stopping_on_signals(self.stop), self._feeds:
            try:
                for frames in self._feeds:
                    self._step(frames[: max_frames - self.stats.frames] if max_frames else frames, sinks)
                    if max_frames and self.stats.frames >= max_frames:
                        break
            finally:
                for result, sink in itertools.product(filter(None, (view.finish() for view in self._views)), sinks):
                    sink.write(result)
        return self.stats

    def _step(self, frames: list[Frame], sinks: Sequence[Sink]) -> None:
        watch = _Stopwatch()
        views = [(self._views[frame.source], frame) for frame in frames]
        found = [(view, frame, view.detect(frame)) for view, frame in views]
        watch.lap("detect")
        due = [(frame, verdict, box) for view, frame, boxes in found for verdict, box in view.follow(frame, boxes)]
        watch.lap("track")
        if due and (recognizer := self._recognizer):
            crops = [crop(frame.image, box, recognizer.info.framing, recognizer.shape) for frame, _, box in due]
            watch.lap("crop")
            scores = recognizer.scores(np.array(crops))
            watch.lap("classify")
            for (_, verdict, _), pixels, row in zip(due, crops, scores, strict=True):
                verdict.add(row)
                verdict.crop = pixels
        results = [view.report(frame) for view, frame in views]
        watch.lap("track")
        for result, sink in itertools.product(results, sinks):
            sink.write(result)
        watch.lap("output")
        self.stats.record(results, watch.laps)


class _Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self.laps[stage], self._last = self.laps.get(stage, 0) + now - self._last, now


@contextmanager
def _stopping_on_signals(stop: threading.Event) -> Iterator[None]:
    """Ctrl-C and SIGTERM end the loop between frames, so that every output is closed whole. A second one is final."""

    def on_signal(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, on_signal) for number in signals}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)

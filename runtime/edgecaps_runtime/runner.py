"""The main loop, with its threads, timing and signals: from the sources, through a pipeline, to the sinks."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.health import Health
from edgecaps_runtime.pipeline import Pipeline
from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.sinks.queued import Queued
from edgecaps_runtime.sources import Source
from edgecaps_runtime.sources.feeds import Feeds
from edgecaps_runtime.system.signals import setting_on_signals, stopping_signals
from edgecaps_runtime.system.systemd import Watchdog
from edgecaps_runtime.types import Frame


class Runner:
    def __init__(self, sources: Sequence[Source], pipeline: Pipeline) -> None:
        self.sources = sources
        self.pipeline = pipeline
        self.stop = threading.Event()
        self._feeds = Feeds(sources, self.stop)
        self.stats = Stats(self._feeds.feeds)
        self.health = Health(self._feeds.feeds)
        self._region_edits = deque[tuple[int, Regions, Mapping[str, str]]]()

    def set_regions(self, source: int, regions: Regions, renamed: Mapping[str, str]) -> None:
        """Queues new lines and zones, which the pipeline gets before its next frame. Any thread may call this."""
        self._region_edits.append((source, regions, renamed))

    def queued(self, sink: Sink, name: object, *, needs_picture: bool = False, fails_alone: bool = False) -> Queued:
        """Puts an output on a thread of its own, so that it cannot hold up a camera, and watches its health."""
        queue = Queued(sink, str(name), self.stop, needs_picture=needs_picture, fails_alone=fails_alone)
        self.health.outputs[str(name)] = queue.problem
        return queue

    def results(
        self, max_frames: int | None = None, on_round: Callable[[], None] = lambda: None
    ) -> Generator[Result, None, None]:
        """Yields a result for each frame, until the sources end, `stop` is set, or together they reach `max_frames`.

        A camera that stops while it has tracks also gives a closing result. `on_round` is called in every round, even
        one without frames, unless a source's thread is stuck in a call that has outlasted all its timeouts.
        """
        with self._feeds:
            for frames in self._feeds:
                if not any(feed.is_stuck for feed in self._feeds.feeds):
                    on_round()
                while self._region_edits:
                    source, regions, renamed = self._region_edits.popleft()
                    self.pipeline.cameras[source].set_regions(regions, renamed)
                yield from self._interruptions(frames)
                if not frames:
                    continue
                watch = _Stopwatch()
                if max_frames and self.stats.frames + len(frames) >= max_frames:
                    frames = [replace(frame, is_last=True) for frame in frames[: max_frames - self.stats.frames]]
                results = self.pipeline.process(frames, on_stage=watch.lap)
                for result in results:
                    self.health.note(result)
                    yield result
                watch.lap("output")
                self.stats.record(results, watch.laps)
                if max_frames and self.stats.frames >= max_frames:
                    break
            self._feeds.check_complete()

    def _interruptions(self, frames: Sequence[Frame]) -> Iterator[Result]:
        for number, feed in enumerate(self._feeds.feeds):
            if feed.source.live and feed.last_frame_at and all(frame.source != number for frame in frames):
                silent_seconds = time.monotonic() - feed.last_frame_at
                if result := self.pipeline.cameras[number].interrupt(silent_seconds):
                    yield result

    def run(self, sinks: Sequence[Sink], max_frames: int | None = None) -> Stats:
        """Writes every result to `sinks`, and finally the closing results. SIGINT, SIGTERM or SIGHUP stops it."""
        with (
            # A signal takes effect between frames, so no output is left half written.
            setting_on_signals(self.stop, *stopping_signals()),
            closing(Watchdog(self.health.problems)) as watchdog,
            closing(self.results(max_frames, watchdog.feed)) as results,
        ):
            try:
                for result in results:
                    for sink in sinks:
                        sink.write(result)
            finally:
                for result in self.pipeline.finish():
                    for sink in sinks:
                        sink.write(result)
        return self.stats


class _Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self.laps[stage] = self.laps.get(stage, 0) + now - self._last
        self._last = now

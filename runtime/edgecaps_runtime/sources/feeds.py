"""A reader thread for each source, so that no source waits for another source or for the model."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from edgecaps_runtime.errors import PartialResult, UserError
from edgecaps_runtime.sources import Source, Start
from edgecaps_runtime.sources.timeline import FileTimeline, LiveTimeline
from edgecaps_runtime.types import Frame

log = logging.getLogger(__name__)

# A file is read ahead to hide the delay of a key frame, which takes ten times as long to decode as the others.
READ_AHEAD_FRAMES, READ_AHEAD_BYTES = 6, 10 * 2**20
FIRST_RETRY_SECONDS, MAX_RETRY_SECONDS = 0.25, 4.0
STALE_SECONDS = 5.0
STUCK_SECONDS = 180
# A stalled read and the shutdown of a CSI camera both end within this time. Exiting during either can crash.
CLOSING_SECONDS = 11
MAX_FRAME_PIXELS = 8192 * 8192


class Feed:
    """One source's thread, and the frames that it has ready."""

    def __init__(self, number: int, source: Source, changed: threading.Condition, stop: threading.Event) -> None:
        self.source = source
        self.ready: deque[Frame] = deque()
        self.count = self.lost = self.dropped = self.reconnects = 0
        self.taken = 0  # by the loop
        self.next_index = 0  # one more than the index of the last frame taken
        self.ended = False
        self.is_paced = False  # A paced file delivers its frames at the speed at which they were filmed.
        self.start: Start | None = None  # None for a live source
        self.problem: Exception | None = None
        self.last_frame_at: float | None = None  # time.monotonic()
        self.thread = threading.Thread(target=self._work, name=f"source-{number}", daemon=True)
        self._number = number
        self._changed = changed
        self._stop = stop
        self._file_timeline = FileTimeline()
        self._live_timeline = LiveTimeline()
        self._retry_seconds = FIRST_RETRY_SECONDS
        self._busy_since = time.monotonic()
        self._paced_origin = -math.inf  # the time.monotonic() of a paced file's time 0

    @property
    def is_stuck(self) -> bool:
        """The thread is blocked in a call that has outlasted all its timeouts. Only a new process mends that."""
        return not self.ended and time.monotonic() - self._busy_since > STUCK_SECONDS

    def take(self) -> Frame:
        frame = self.ready.popleft()
        self.taken += 1
        self.next_index = frame.index + 1
        # A file is read ahead, and the time that a frame spends in the queue must not count as latency.
        return frame if frame.live else replace(frame, captured=time.monotonic())

    def _work(self) -> None:
        try:
            self._read_until_it_ends()
            while self.source.live and not self._stop.wait(self._retry_seconds):
                self._retry_seconds = min(2 * self._retry_seconds, MAX_RETRY_SECONDS)
                self._read_until_it_ends()
        except Exception as error:  # It is raised again on the loop's thread.
            self.problem = error
        finally:
            with self._changed:
                self.ended = True
                self._changed.notify_all()

    def _read_until_it_ends(self) -> None:
        held: Frame | None = None  # A file's frame waits for the next read, which shows whether it is the last.
        try:
            self._busy_since = time.monotonic()
            self.source.open()
            while not self._stop.is_set() and (frame := self._read()):
                if held:
                    self._offer(held)
                if frame.live:
                    self._offer(frame)
                else:
                    held = frame
            if not self._stop.is_set() and (self.source.live or not self.count):
                raise UserError(f"{self.source.name} gives no frames. Check the source.")
        except UserError as problem:
            if self.count and not (self.problem or self._stop.is_set() or isinstance(problem, PartialResult)):
                log.warning("%s stopped%s.", self.source.name, "; reconnecting" if self.source.live else " early")
            self.problem = problem
        finally:
            self.source.close()
        if held:
            self._offer(replace(held, is_last=True))

    def _read(self) -> Frame | None:
        source = self.source
        self._busy_since = time.monotonic()
        cpu_start = time.thread_time()
        decoded = source.read()
        if decoded is None:
            return None
        if decoded.image.shape[0] * decoded.image.shape[1] > MAX_FRAME_PIXELS:
            raise UserError(f"The frames of {source.name} are past the limit of 8192x8192. Scale them down.")
        now = time.monotonic()
        if self.problem:
            log.info("%s is connected.", source.name)
            self.problem = None
            self._retry_seconds = FIRST_RETRY_SECONDS
            self.reconnects += 1
        self.count += 1
        self.lost += decoded.lost
        spent = now - self._busy_since
        if source.live:
            elapsed = self._live_timeline.time_of(decoded.timestamp, now)
            decoding = min(time.thread_time() - cpu_start, spent)  # The rest was spent waiting for the camera.
            self.start = None
            clock = time.time()
        else:
            elapsed = self._file_timeline.time_of(decoded.timestamp, (1 + decoded.lost) / source.fps)
            if decoded.part is not None:
                elapsed = decoded.timestamp or 0.0
            decoding = spent
            self.start = self.start or Start(time.time(), "the clock")
            clock = self.start.clock + elapsed
        return Frame(
            decoded.image,
            elapsed,
            index=self.count + self.lost - 1,
            source=self._number,
            source_name=source.name,
            fps=source.fps,
            captured=now,
            clock=clock,
            decode_seconds=decoding,
            live=source.live,
            wait_seconds=spent - decoding,
            pixel_aspect=decoded.pixel_aspect,
            part=decoded.part,
        )

    def _offer(self, frame: Frame) -> None:
        if self.is_paced and not frame.live:
            now = time.monotonic()
            self._paced_origin = max(self._paced_origin, now - frame.time)  # A file that lags does not catch up.
            self._stop.wait(self._paced_origin + frame.time - now)
        self.last_frame_at = time.monotonic()
        with self._changed:
            if frame.live:
                self.dropped += len(self.ready)
                self.ready.clear()
            most = min(READ_AHEAD_FRAMES, max(READ_AHEAD_BYTES // frame.image.nbytes, 1))
            self._changed.wait_for(lambda: len(self.ready) < most or self._stop.is_set())
            self.ready.append(frame)
            self._changed.notify_all()


class Feeds:
    """Yields rounds: lists with the next frame of each source that has one ready. A round may be empty."""

    def __init__(self, sources: Sequence[Source], stop: threading.Event) -> None:
        self._stop = stop
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self.feeds = [Feed(number, source, self._changed, self._closing) for number, source in enumerate(sources)]
        self._announced: set[Feed] = set()

    def __enter__(self) -> "Feeds":
        for feed in self.feeds:
            feed.thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closing.set()
        with self._changed:
            self._changed.notify_all()
        deadline = time.monotonic() + CLOSING_SECONDS
        for feed in self.feeds:
            feed.thread.join(max(deadline - time.monotonic(), 0))

    def __iter__(self) -> Iterator[list[Frame]]:
        while not self._stop.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._all_ended() or any(feed.ready for feed in self.feeds), 0.1)
                frames = [feed.take() for feed in self.feeds if feed.ready]
                finished = not frames and self._all_ended()
                self._changed.notify_all()
            if not self._stop.is_set():
                self._check_problems()
            if finished:
                return
            yield frames

    def check_complete(self) -> None:
        """Raises PartialResult if a file was damaged or failed. Such a file does not stop the other sources."""
        for feed in self.feeds:
            if feed.source.live:
                continue
            # A failure does not matter if the loop stopped before it reached that point in the file.
            if feed.problem and feed.taken == feed.count:
                raise PartialResult(str(feed.problem))
            if lost := feed.next_index - feed.taken:
                raise PartialResult(
                    f"{feed.source.name} is damaged: {lost} of its first {feed.next_index} frames were lost. "
                    "Copy it again, if there is a whole one."
                )

    def _all_ended(self) -> bool:
        return all(feed.ended for feed in self.feeds)

    def _check_problems(self) -> None:
        """A camera that is down is waited for, unless all sources fail without a frame, as with a wrong setup."""
        for feed in self.feeds:
            problem = feed.problem
            if problem is None:
                continue
            is_bug = not isinstance(problem, UserError)
            is_wrong_file = not feed.source.live and not feed.count
            if is_bug or is_wrong_file or all(other.problem and not other.count for other in self.feeds):
                raise problem
            if not feed.count and feed not in self._announced:
                self._announced.add(feed)
                log.warning("%s Trying again in the background.", problem)

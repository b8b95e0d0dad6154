"""A reader thread for each source, so that no source waits for another source or for the model."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from edgecaps_runtime.errors import PartialResult, UserError
from edgecaps_runtime.sources import Source
from edgecaps_runtime.sources.start import Start
from edgecaps_runtime.sources.timeline import FileTimeline, LiveTimeline
from edgecaps_runtime.types import Frame

log = logging.getLogger(__name__)

# A file is decoded this many frames ahead of the loop. That hides the delay of a key frame, which takes ten times as
# long to decode as other frames do.
FILE_READ_AHEAD = 6
FIRST_RETRY_SECONDS, MAX_RETRY_SECONDS = 0.25, 4.0
STALE_SECONDS, STUCK_SECONDS = 5.0, 180
# A stalled read and the shutdown of a CSI camera both end within this time. Exiting during either of them can crash the
# process.
CLOSING_SECONDS = 11
MAX_FRAME_PIXELS = 8192 * 8192


class Feed:
    """One source's thread, and the frames that it has ready."""

    def __init__(self, number: int, source: Source, changed: threading.Condition, stop: threading.Event) -> None:
        self.source = source
        self.ready: deque[Frame] = deque()
        self.count = self.lost = self.dropped = self.reconnects = 0
        # `taken` counts the frames that the loop has taken. `next_index` is one more than the index of the last of
        # those frames.
        self.taken = self.next_index = 0
        self.ended = False
        self.is_paced = False  # A paced file delivers its frames at the speed at which they were filmed.
        self.start: Start | None = None  # This is when a file's filming began. It is None for a live camera.
        self.problem: Exception | None = None
        self.last_frame_at: float | None = None
        self.thread = threading.Thread(target=self._work, name=f"source-{number}", daemon=True)
        self._number, self._changed, self._stop = number, changed, stop
        self._file_timeline, self._live_timeline = FileTimeline(), LiveTimeline()
        self._retry_seconds = FIRST_RETRY_SECONDS
        self._busy_since = time.monotonic()
        self._began = -math.inf  # This is the time.monotonic() that corresponds to a paced file's time 0.

    @property
    def is_stuck(self) -> bool:
        """Returns whether the thread is blocked in a call that has outlasted all its timeouts.

        Only a restart of the process makes such a source work again.
        """
        return not self.ended and time.monotonic() - self._busy_since > STUCK_SECONDS

    def _work(self) -> None:
        try:
            self._read_until_it_ends()
            while self.source.live and not self._stop.wait(self._retry_seconds):
                self._retry_seconds = min(2 * self._retry_seconds, MAX_RETRY_SECONDS)
                self._read_until_it_ends()
        except Exception as error:  # The error is raised again on the loop's thread.
            self.problem = error
        finally:
            with self._changed:
                self.ended = True
                self._changed.notify_all()

    def take(self) -> Frame:
        frame = self.ready.popleft()
        self.taken, self.next_index = self.taken + 1, frame.index + 1
        # A file is read ahead, and the time that a frame spends in the queue must not count as latency.
        return frame if frame.live else replace(frame, captured=time.monotonic())

    def _read_until_it_ends(self) -> None:
        # A file's frame is held back until the next read, which shows whether the held frame is the last frame.
        held: Frame | None = None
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
        self._busy_since, worked = time.monotonic(), time.thread_time()
        if (decoded := self.source.read()) is None:
            return None
        image, timestamp, lost, pixel_aspect = decoded
        if image.shape[0] * image.shape[1] > MAX_FRAME_PIXELS:
            raise UserError(f"The frames of {self.source.name} are past the limit of 8192x8192. Scale them down.")
        now, source = time.monotonic(), self.source
        if self.problem:
            log.info("%s is connected.", source.name)
            self.problem, self._retry_seconds = None, FIRST_RETRY_SECONDS
            self.reconnects += 1
        self.count, self.lost = self.count + 1, self.lost + lost
        if source.live:
            elapsed = self._live_timeline.time_of(timestamp, now)
        else:
            elapsed = self._file_timeline.time_of(timestamp, (1 + lost) / source.fps)
        spent = now - self._busy_since
        # For a live source, only CPU time counts as decoding. The rest is time spent waiting for the camera.
        decode = min(time.thread_time() - worked, spent) if source.live else spent
        place, wait = (self.count + self.lost - 1, self._number, source.name), spent - decode
        self.start = None if source.live else self.start or Start(time.time(), "the clock")
        clock = time.time() if self.start is None else self.start.clock + elapsed
        return Frame(image, elapsed, *place, source.fps, now, clock, decode, source.live, wait, pixel_aspect)

    def _offer(self, frame: Frame) -> None:
        if self.is_paced and not frame.live:
            now = time.monotonic()
            # A file that has fallen behind does not then play faster to make up the lost time.
            self._began = max(self._began, now - frame.time)
            self._stop.wait(self._began + frame.time - now)
        self.last_frame_at = time.monotonic()
        with self._changed:
            if frame.live:
                self.dropped += len(self.ready)
                self.ready.clear()
            self._changed.wait_for(lambda: len(self.ready) < FILE_READ_AHEAD or self._stop.is_set())
            self.ready.append(frame)
            self._changed.notify_all()


class Feeds:
    """An iterator over rounds.

    A round is a list with the next frame of every source that has a frame ready. While no source has a frame, the
    rounds are empty.
    """

    def __init__(self, sources: Sequence[Source], stop: threading.Event) -> None:
        self._changed, self._stop, self._closing = threading.Condition(), stop, threading.Event()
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
        for feed in (feed for feed in self.feeds if not feed.source.live):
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
        """Raises the sources' fatal errors.

        A camera that is down is waited for, unless every source has failed without ever giving a frame. When all
        sources fail in that way, the user's setup is probably wrong.
        """
        for feed in self.feeds:
            if (problem := feed.problem) is None:
                continue
            is_bug, is_wrong_file = not isinstance(problem, UserError), not feed.source.live and not feed.count
            if is_bug or is_wrong_file or all(other.problem and not other.count for other in self.feeds):
                raise problem
            if not feed.count and feed not in self._announced:
                self._announced.add(feed)
                log.warning("%s Trying again in the background.", problem)

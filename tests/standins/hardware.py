"""The state of the pretend GPU."""

import gc
import threading
from collections import Counter


class Fault(Exception):
    """What would be a crash, or silently wrong numbers, on a real GPU."""


class Hardware:
    def __init__(self):
        self.name = "Pretend Orin"
        self.failing = set()  # calls that report failure, as the real ones do, by returning None or False
        self.score_error = 0.0
        self.calls = Counter()
        self.alive = Counter()
        self.faults = []
        self.memory = {}
        self.page_locked = []
        self.streams = {}
        self.capture = None  # a stream's handle, and the work that has been captured from it
        self.lost_from_graphs = set()  # the names of work that a replay leaves out, as if it had escaped the capture
        self._threads = threading.local()

    @property
    def pushed(self):
        return self._threads.__dict__.setdefault("pushed", [])

    def insist(self, condition, fault):
        if not condition:
            self.faults.append(fault)  # kept, because an error in a destructor is lost
            raise Fault(fault)

    def use(self, call):
        """Count a call that needs a current context, and say whether it succeeds."""
        self.insist(self.pushed, f"{call} with no current context")
        self.calls[call] += 1
        return call not in self.failing

    def block(self, call):
        """The same for a call that allocates or waits."""
        self.insist(self.capture is None, f"{call} during a capture")
        return self.use(call)

    def submit(self, stream, work):
        is_captured = self.capture and self.capture[0] == stream
        (self.capture[1] if is_captured else self.streams[stream]).append(work)

    def release(self, kind, *, after=()):
        self.alive[kind] -= 1
        early = [other for other in after if self.alive[other]]
        if early or not self.pushed:
            self.faults.append(f"{kind} destroyed " + (f"before {early}" if early else "with no current context"))

    def assert_left_in_order(self):
        gc.collect()
        assert (self.faults, self.pushed, self.memory, self.capture, +self.alive) == ([], [], {}, None, Counter())


hardware = Hardware()

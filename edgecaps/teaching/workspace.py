"""Where `teach` stages its work, so that an interruption loses little, and older models stay until it is complete."""

import logging
import shutil
import time
from pathlib import Path
from typing import Any

from edgecaps.run_folder.folder import RunFolder
from edgecaps.run_folder.search import note_trained

log = logging.getLogger(__name__)

METHOD = 2  # Unfinished work of another method cannot be continued, and is done again.


class Workspace:
    def __init__(self, run: RunFolder, plan: dict[str, Any]) -> None:
        self.run = run
        self.plan = plan  # the source, the classes and the flags
        self.path = run.path / "teaching"  # has the teacher's answers for good, and a recording until `teach` ends
        self.staged = RunFolder(self.path / "unfinished")
        self._state_file = self.staged.path / "state.json"  # the plan, and the results of each finished step
        self.state: dict[str, Any] = self.staged.read(self._state_file) if self._state_file.exists() else {}

    @property
    def can_resume(self) -> bool:
        return self.state.get("plan") == self.plan and self.state.get("method") == METHOD

    def begin(self, *, may_replace: bool) -> None:
        """Discards the unfinished work of another plan, except for a recording of the same camera."""
        if self.can_resume:
            log.info("Going on where it stopped.")
        else:
            shutil.rmtree(self.staged.path, ignore_errors=True)
            is_same_source = self.state.get("plan", {}).get("source") == self.plan["source"]
            self.state = {"recording": self.state["recording"]} if is_same_source and "recording" in self.state else {}
            self.note(plan=self.plan, method=METHOD)
        if may_replace:
            self.note(may_replace=True)

    def note(self, **done: Any) -> None:
        self.state |= done
        self.staged.write(self._state_file, self.state)

    def end(self) -> None:
        """Lets the next `teach` start anew, and deletes a camera's recording, which may show people."""
        self._state_file.unlink()
        if recording := self.state.get("recording"):
            (self.path / recording).unlink(missing_ok=True)

    def finish(self) -> None:
        """Moves the staged files into the run folder. A killed call can be repeated."""
        self.note(may_replace=True)
        if self.staged.crops.exists():
            # The old crops are kept, because someone may have corrected their labels.
            if self.run.crops.exists():
                kept = self.run.crops.rename(_unused_name(self.run.crops))
                log.info("%s existed, and is kept as %s.", self.run.crops, kept)
            self.staged.crops.rename(self.run.crops)
        self.staged.write_record(self.staged.read_record() | {"data": str(self.run.crops.absolute())})
        self.run.take_files(self.run.files, self.staged)
        note_trained(self.run)
        self.end()
        shutil.rmtree(self.staged.path)


def _unused_name(folder: Path) -> Path:
    name = f"{folder.name}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"
    taken = len(list(folder.parent.glob(f"{name}*")))
    return folder.with_name(name + "_" * taken)

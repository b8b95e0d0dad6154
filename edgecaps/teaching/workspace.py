"""The staging area of `teach` within a run folder.

Staging means that an interruption loses little work, and that the run folder's older models stay in place until the new
models are complete.
"""

import logging
import shutil
import time
from pathlib import Path
from typing import Any

from edgecaps.run_folder.folder import RunFolder
from edgecaps.run_folder.search import note_trained
from edgecaps_runtime.system.files import write_bytes

log = logging.getLogger(__name__)

METHOD = 2  # Unfinished work of another method cannot be continued, and is done again.


class Workspace:
    def __init__(self, run: RunFolder) -> None:
        # The folder `teaching` keeps the teacher's answers for good, and a camera's recording until `teach` ends.
        self.run, self.path = run, run.path / "teaching"
        self.staged = RunFolder(self.path / "unfinished")
        self._state_file = self.staged.path / "state.json"
        # The state records what the user asked for, and the results of each finished step.
        self.state: dict[str, Any] = self.staged.read(self._state_file) if self._state_file.exists() else {}

    def begin(self, plan: dict[str, Any]) -> None:
        """Resumes unfinished work if it had the same `plan` (source, classes and flags), and otherwise discards it.

        A recording of the same camera is kept in either case.
        """
        if self.state.get("plan") == plan and self.state.get("method") == METHOD:
            log.info("Going on where it stopped.")
            return
        kept = {"recording": self.state["recording"]} if "recording" in self.state else {}
        is_same_source = self.state.get("plan", {}).get("source") == plan["source"]
        shutil.rmtree(self.staged.path, ignore_errors=True)
        self.state = kept if is_same_source else {}
        self.note(plan=plan, method=METHOD)

    def note(self, **done: Any) -> None:
        self.state |= done
        self.staged.write(self._state_file, self.state)

    def end(self) -> None:
        """Lets the next `teach` start anew, and deletes a camera's recording, which may show people."""
        self._state_file.unlink()
        if recording := self.state.get("recording"):
            (self.path / recording).unlink(missing_ok=True)

    def finish(self) -> None:
        """Moves the staged files into the run folder. If the process is killed partway, this can safely run again."""
        self.note(may_replace=True)
        if self.staged.crops.exists():
            # The old crops are kept, because someone may have corrected their labels.
            if self.run.crops.exists():
                kept = self.run.crops.rename(_unused(self.run.crops))
                log.info("%s existed, and is kept as %s.", self.run.crops, kept)
            self.staged.crops.rename(self.run.crops)
        self.staged.write_record(self.staged.read_record() | {"data": str(self.run.crops.absolute())})
        # The model is written last, because a run folder that has its model counts as complete.
        for file in sorted(self.run.files, key=self.run.model.__eq__):
            if (new := self.staged.path / file.name).exists():
                write_bytes(file, new.read_bytes())
            else:
                file.unlink(missing_ok=True)
        note_trained(self.run)
        self.end()
        shutil.rmtree(self.staged.path)


def _unused(folder: Path) -> Path:
    name = f"{folder.name}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"
    return folder.with_name(name + "_" * len(list(folder.parent.glob(f"{name}*"))))

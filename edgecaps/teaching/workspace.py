"""Where `teach` works within a run folder, so that a stop loses little and older models stay until the end."""

import logging
import shutil
import time
from pathlib import Path
from typing import Any

from edgecaps.run_folder import RunFolder
from edgecaps_runtime.system.files import write_bytes

log = logging.getLogger(__name__)


class Workspace:
    def __init__(self, run: RunFolder) -> None:
        self.run, self.path = run, run.path / "teaching"  # This holds the answers and a camera's recordings for good.
        self.staged = RunFolder(self.path / "unfinished")
        self._state_file = self.staged.path / "state.json"
        # The state says what was asked for, and holds the figures of each step that is done.
        self.state: dict[str, Any] = self.staged.read(self._state_file) if self._state_file.exists() else {}

    def begin(self, plan: dict[str, Any]) -> None:
        """Goes on with unfinished work that had the same plan, and drops any other but a camera's recording."""
        if self.state.get("plan") == plan:
            log.info("Going on where it stopped.")
            return
        kept = {"recording": self.state["recording"]} if "recording" in self.state else {}
        is_same_source = self.state.get("plan", {}).get("source") == plan["source"]
        shutil.rmtree(self.staged.path, ignore_errors=True)
        self.state = kept if is_same_source else {}
        self.note(plan=plan)

    def note(self, **done: Any) -> None:
        self.state |= done
        self.staged.write(self._state_file, self.state)

    def finish(self) -> None:
        """Puts the staged files in the run's place. After a kill on the way, this can be done again."""
        self.note(may_replace=True)
        if self.staged.crops.exists():
            if self.run.crops.exists():  # Someone may have corrected their labels.
                kept = self.run.crops.rename(_unused(self.run.crops))
                log.info("%s existed, and is kept as %s.", self.run.crops, kept)
            self.staged.crops.rename(self.run.crops)
        self.staged.write_record(self.staged.read_record() | {"data": str(self.run.crops.absolute())})
        for file in sorted(self.run.files, key=self.run.model.__eq__):  # A run that has its model is complete.
            if (new := self.staged.path / file.name).exists():
                write_bytes(file, new.read_bytes())
            else:
                file.unlink(missing_ok=True)
        self._state_file.unlink()
        shutil.rmtree(self.staged.path)


def _unused(folder: Path) -> Path:
    name = f"{folder.name}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"
    return folder.with_name(name + "_" * len(list(folder.parent.glob(f"{name}*"))))

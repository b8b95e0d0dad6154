"""Where the edited config is kept: in its file if that can be written, and otherwise in memory."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from edgecaps.config.file import config_text
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import replacing


class ConfigStore:
    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._text = self._in_file = config_text(path) if path else ""
        self.why_unsaved: str | None = None  # It is None while the file holds every change.

    def read(self) -> str:
        """The file is read anew, so that what someone has typed into it since the start is not overwritten."""
        if self.path and not self.why_unsaved:
            with suppress(UserError, OSError):  # The file has gone, which `write` will report.
                self._text = self._in_file = config_text(self.path)
        return self._text

    def write(self, text: str) -> None:
        self._text = text
        try:
            self._save(text)
        except OSError as error:
            self.why_unsaved = f"{self.path} cannot be written: {error.strerror}."
        except UserError as error:
            self.why_unsaved = str(error)
        else:
            self._in_file, self.why_unsaved = text, None

    def _save(self, text: str) -> None:
        """The new file has the old one's owner, rights and line ends. A config may hold passwords."""
        if not self.path:
            raise UserError("This run has no --config.")
        file = self.path.resolve()
        status = file.stat()
        if not (status.st_mode & 0o222 and os.access(file, os.W_OK)):  # Root could write it, but should not.
            raise UserError(f"{self.path} is read-only.")
        if config_text(file) != self._in_file:
            raise UserError(f"{self.path} has been changed by another program.")
        newline = "\r\n" if b"\r\n" in file.read_bytes() else "\n"
        with replacing(file) as temporary:
            temporary.touch(0o600)
            temporary.write_text(text, "utf-8", newline=newline)
            for owner in (-1, status.st_gid), (status.st_uid, -1):
                with suppress(PermissionError):  # Only root may give a file away.
                    os.chown(temporary, *owner)
            temporary.chmod(stat.S_IMODE(status.st_mode))

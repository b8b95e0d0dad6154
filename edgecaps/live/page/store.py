"""The storage of the edited config, in the config file if that file is writable, and otherwise in memory."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from edgecaps.options.cameras import CamerasOptions
from edgecaps.options.config_file import config_text
from edgecaps.options.regions import RegionOptions
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.addresses import source_key
from edgecaps_runtime.system.files import replacing


class ConfigStore:
    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._text = self._in_file = config_text(path) if path else ""
        self.why_unsaved: str | None = None  # None while the file holds every change

    def read(self) -> str:
        """The file is read again, so that a user's edits to it are not overwritten."""
        if self.path and not self.why_unsaved:
            with suppress(UserError, OSError):  # If the file is gone, `write` says so.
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
            self._in_file = text
            self.why_unsaved = None

    def _save(self, text: str) -> None:
        """The file keeps its line endings, and its owner and permissions, since it may hold passwords."""
        if not self.path:
            raise UserError("This run has no --config.")
        file = self.path.resolve()
        status = file.stat()
        # The mode bits are checked too, because root could write to a read-only file.
        if not (status.st_mode & 0o222 and os.access(file, os.W_OK)):
            raise UserError(f"{self.path} is read-only.")
        if config_text(file) != self._in_file:
            raise UserError(f"{self.path} has been changed by another program.")
        newline = "\r\n" if b"\r\n" in file.read_bytes() else "\n"
        with replacing(file) as temporary:
            temporary.touch(0o600)
            temporary.write_text(text, "utf-8", newline=newline)
            for user, group in (-1, status.st_gid), (status.st_uid, -1):
                with suppress(PermissionError):  # Only root may change a file's owner.
                    os.chown(temporary, user, group)
            temporary.chmod(stat.S_IMODE(status.st_mode))


def regions_text(options: CamerasOptions) -> str:
    """Returns all lines and zones as TOML tables for the top level of a config, for a user who must save them."""
    tables = {}
    for kind in "lines", "zones":
        tables[kind] = [_keys(region) for region in getattr(options, kind)]
        for camera in options.cameras:
            tables[kind] += [_keys(region) | {"camera": camera.key} for region in getattr(camera, kind)]
    return tomlkit.dumps({kind: regions for kind, regions in tables.items() if regions})


def _keys(region: RegionOptions) -> dict[str, Any]:
    fields = type(region).model_fields
    keys = {fields[name].alias or name: value for name, value in region.given().items()}
    return keys | {"camera": source_key(region.camera)} if region.camera else keys

"""Atomic writes, which leave the old file intact after a crash, and readers for the files that edgecaps wrote."""

import hashlib
import json
import logging
import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from edgecaps_runtime.errors import UserError

log = logging.getLogger(__name__)

MAX_NAME_BYTES = 150


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path, which replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield temporary
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())
        os.replace(temporary, path)
    except OSError as error:
        # The error must name `path`, and not the temporary file. An error from a full disk names no file at all.
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def new_timed_file(path: Path, moment: float) -> Path:
    """Creates an empty file such as NAME-20261225T093000Z.EXT, under a name that no file has yet."""
    stem = f"{path.stem}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(moment))}"
    timed = path.with_stem(stem)
    number = 1
    while True:
        with suppress(FileExistsError):
            timed.touch(exist_ok=False)
            return timed
        number += 1
        timed = path.with_stem(f"{stem}_{number:03}")


def set_aside(path: Path) -> Path | None:
    """Adds a file's modification time to its name, and returns the new path. A missing or empty file is left alone."""
    if not path.is_file() or not path.stat().st_size:
        return None
    file = path.resolve() if path.is_symlink() else path
    moved = file.replace(new_timed_file(file, file.stat().st_mtime))
    log.info("%s existed, and is kept as %s.", path, moved)
    return moved


def write_json(path: Path, value: object) -> None:
    write_bytes(path, (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode())


def read_json(path: Path, newest_format: int) -> dict[str, Any]:
    try:
        value: dict[str, Any] = json.loads(path.read_bytes())
        check_format(value["format"], newest_format, path)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is missing or damaged ({error}). Copy it again from where it was made.") from error
    return value


def check_format(found: int, newest: int, name: object) -> None:
    if found > newest:
        raise UserError(f"{name} has format {found}, and this edgecaps reads up to {newest}. Upgrade edgecaps.")


def check_writable(path: Path) -> None:
    """Lets a failure to write come before any long work."""
    try:
        if path.is_dir():
            raise IsADirectoryError(0, "it is a folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def content_key(path: Path) -> str:
    """Returns a digest that identifies a large file wherever it is copied to, without reading all of the file."""
    size = path.stat().st_size
    content = str(size).encode()
    with path.open("rb") as file:
        for part in range(16):
            file.seek(size * part // 16)
            content += file.read(2**16)
    return sha256(content)[:16]


def safe_name(text: str) -> str:
    """Turns any text into one visible file name. Letters of any script are kept, and separators are percent-escaped."""
    name = re.sub(r'^[. ]|[. ]$|[\x00-\x1f/\\:*?"<>|]', lambda found: f"%{ord(found[0]):02X}", text) or "%"
    if len(name.encode()) <= MAX_NAME_BYTES:
        return name
    return name.encode()[:MAX_NAME_BYTES].decode(errors="ignore") + "-" + sha256(text.encode())[:8]


def unescaped_name(name: str) -> str:
    """Returns the text that `safe_name` made this name from. Any other name is returned unchanged."""
    text = unquote(name)
    return text if safe_name(text) == name else name

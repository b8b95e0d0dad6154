"""Text files as editors and spreadsheets save them."""

import codecs
import logging
from pathlib import Path

from edgecaps_runtime.errors import UserError

log = logging.getLogger(__name__)


def read_text(path: Path, max_megabytes: int) -> str:
    """The text, with \\n for every line ending."""
    if not path.is_file():
        raise UserError(f"{path} does not exist. Check the path.")
    if path.stat().st_size > max_megabytes * 2**20:
        raise UserError(
            f"{path} is past the limit of {max_megabytes} MB. Check that it is the right file, or split it."
        )
    return _decode(path.read_bytes(), path).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a\0")


def _decode(content: bytes, path: Path) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    if b"\0" in content[:2]:
        return content.decode("utf-16-le" if content[0] else "utf-16-be", errors="replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        log.warning("%s is not UTF-8 and was read as Windows-1252. If names look wrong, save it as UTF-8.", path)
        return content.decode("cp1252", errors="replace")

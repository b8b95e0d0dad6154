"""Files that are downloaded once and checked against a known checksum."""

import logging
from pathlib import Path

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.machine import cache_folder

log = logging.getLogger(__name__)


def fetch(url: str, checksum: str) -> Path:
    """Returns the cached copy of `url`, and downloads it if needed. `checksum` is `md5:...` or `sha256:...`."""
    import pooch

    path = cache_folder() / "downloads" / url.rpartition("/")[2]
    if not path.exists():
        log.info("Downloading %s", url)
    pooch_log = pooch.get_logger()
    level = pooch_log.level
    pooch_log.setLevel(logging.ERROR)
    try:
        return Path(pooch.retrieve(url, checksum, fname=path.name, path=path.parent))
    except ValueError as error:
        raise UserError(f"{url} does not match its checksum and was discarded. Try again later.") from error
    except OSError as error:
        raise UserError(
            f"Cannot download {url} ({type(error).__name__}). Fetch it on another machine and save it as {path}."
        ) from error
    finally:
        pooch_log.setLevel(level)

"""The reader for --config, a TOML file whose keys are a command's flags."""

import re
from pathlib import Path
from typing import Any

import tomli

from edgecaps.text import read_text
from edgecaps_runtime.errors import UserError

MAX_MEGABYTES = 1
# Text pasted from a web page can hold non-breaking spaces. The group matches quoted strings, which keep theirs.
_STRAY_SPACES = re.compile(r"""("(?:\\.|[^"\\\n])*"|'[^'\n]*')|\xa0""")


def config_text(path: Path) -> str:
    return _STRAY_SPACES.sub(lambda found: found[1] or " ", read_text(path, MAX_MEGABYTES))


def parse_config(text: str, name: object) -> dict[str, Any]:
    try:
        return tomli.loads(text)
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise UserError(
            f"{name} is not valid TOML: {error}. Text needs straight quotes, and a Windows path 'single' ones."
        ) from error

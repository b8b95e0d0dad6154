"""--config: a TOML file whose keys are a command's flags."""

import re
from pathlib import Path
from typing import Any

import tomli

from edgecaps.text import read_text
from edgecaps_runtime.errors import UserError

_STRAY_SPACES = re.compile(r"""("(?:\\.|[^"\\\n])*"|'[^'\n]*')|\xa0""")  # pasted from a web page; strings keep theirs


def read_config(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(_STRAY_SPACES.sub(lambda found: found[1] or " ", read_text(path, 1)))
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise UserError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, and a Windows path 'single' ones."
        ) from error

"""--config: a TOML file whose keys are a command's flags. Flags on the command line win."""

import difflib
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import tomli
import typer

from edgecaps.text import read_text
from edgecaps_runtime.errors import UserError

ZONES = "zones"  # the one key that is no flag
_KEYWORDS = {"backend", "detector", "direction", "head", "inputs", "preset"}  # their values are taken in any case
_STRAY_SPACES = re.compile(r"""("(?:\\.|[^"\\\n])*"|'[^'\n]*')|\xa0""")  # pasted from a web page; strings keep theirs


def load_config(context: typer.Context, path: Path | None) -> Path | None:
    if path is None:
        return None
    try:
        content = tomli.loads(_STRAY_SPACES.sub(lambda found: found[1] or " ", read_text(path, 1)))
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise UserError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, and a Windows path 'single' ones."
        ) from error
    parameters = {
        _normal(parameter.opts[0]): parameter for parameter in context.command.params if parameter.name != "config"
    }
    known = [*parameters, *[ZONES] * ("detector" in parameters)]
    context.default_map = {}
    for key, value in content.items():
        check_key(key, known, path)
        if _normal(key) == ZONES:
            context.meta[ZONES] = value
            continue
        parameter = parameters[_normal(key)]
        try:
            value = _as_typed(value, several=parameter.multiple)
            if isinstance(value, str) and parameter.name in _KEYWORDS:
                value = value.lower()
            parameter.process_value(context, value)
        except (typer.BadParameter, ValueError) as error:
            reason = str(error).removeprefix("Value error, ")
            raise UserError(f"{key} in {path} is wrong: {reason} See: edgecaps {context.info_name} --help") from error
        context.default_map[str(parameter.name)] = value
    return path


def check_key(key: str, known: Collection[str], place: object) -> None:
    if _normal(key) not in known:
        close = difflib.get_close_matches(_normal(key), known, n=1)
        advice = f"Did you mean {close[0]}?" if close else f"The keys are: {', '.join(known)}."
        raise UserError(f"{place} has the unknown key {key}. {advice}")


def _normal(key: str) -> str:
    return key.strip("-").replace("-", "_").lower()


def _as_typed(value: Any, *, several: bool) -> str | list[str]:
    """A value as it would be typed after its flag, so that the flag's own checks apply."""
    if several:
        items = value if isinstance(value, list) else [value]
        return [",".join(map(str, item)) if isinstance(item, list) else _text(item) for item in items]
    return _text(value)


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        raise ValueError("it takes one value.")
    return str(value)

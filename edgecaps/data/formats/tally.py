"""A tally: the crossings that someone saw in a video, as NAME.counts.csv beside it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from edgecaps.data.dataset import class_name
from edgecaps.text import Row, read_text, split_rows
from edgecaps_runtime.errors import UserError, some

MAX_MEGABYTES = 20
HEADINGS = "line", "seconds", "direction"
_SURE = dict.fromkeys(["", "1", "true", "yes", "y"], True) | dict.fromkeys(["0", "false", "no", "n"], False)


class Tallied(NamedTuple):
    line: str
    direction: str
    seconds: float  # from the video's start
    label: str | None  # None matches any label.
    sure: bool = True  # An unsure crossing is neither missed nor extra.


def tally_of(video: Path) -> Path:
    return video.with_name(f"{video.stem}.counts.csv")


def read_tally(path: Path, lines: Sequence[str]) -> list[Tallied]:
    """Reads the crossings of the `lines`, whose names may be typed in any case."""
    names = {name.strip().casefold(): name for name in lines} | {name: name for name in lines}
    headings, rows = _table(path)
    crossings = []
    for number, cells in rows:
        if [cell.casefold() for cell in cells] == headings:  # Tallies were pasted one under another.
            continue
        try:
            if len(cells) > len(headings):
                raise ValueError("more cells than there are headings. Put quotes around a value such as 1,5")
            crossings.append(_crossing(dict(zip(headings, cells, strict=False)), names))
        except ValueError as fault:
            raise UserError(f"Row {number} of {path} has {fault}.") from None
    times = [cells[headings.index("seconds")] for _, cells in rows]
    commas = [time for time in times if "," in time]
    if commas and all(re.fullmatch(r"[1-9]\d?,\d{3}", time) for time in commas):
        raise UserError(f"In {path}, {commas[0]} seconds may be thousands or a fraction. Write no comma.")
    return crossings


def _table(path: Path) -> tuple[list[str], list[Row]]:
    """Returns the headings and the rows under them. A title may stand above them."""
    text = read_text(path, MAX_MEGABYTES)
    for delimiter in ",;\t|":
        rows = [(number, cells) for number, cells in split_rows(text, delimiter, path) if not cells[0].startswith("# ")]
        for at, (_, cells) in enumerate(rows):
            headings = [cell.casefold() for cell in cells]
            if not set(HEADINGS) <= set(headings):
                continue
            if twice := [name for name in (*HEADINGS, "label", "sure") if headings.count(name) > 1]:
                raise UserError(f"{path} has two columns headed {twice[0]}. Rename one.")
            return headings, rows[at + 1 :]
    raise UserError(f"{path} has no headings. Begin it with {','.join(HEADINGS)} and, if you like, label and sure.")


def _crossing(row: dict[str, str], names: dict[str, str]) -> Tallied:
    line, seconds, direction, label, sure = (row.get(name, "") for name in (*HEADINGS, "label", "sure"))
    if any("\n" in cell for cell in (line, seconds, direction, label, sure)):
        raise ValueError("a quote above it that is not closed. Close or delete that")
    name = names.get(line) or names.get(line.casefold())
    if name is None:
        raise ValueError(f"the line {line!r}, which the config lacks. It has: {some(sorted(set(names.values())))}")
    if direction.casefold() not in {"in", "out"}:
        raise ValueError(f"the direction {direction!r}. Write in or out: the live page's arrow shows which way is in")
    is_sure = _SURE.get(re.sub(r"[.,]0+$", "", sure.casefold()))
    if is_sure is None:
        raise ValueError(f"{sure!r} under sure. Write 1 or 0")
    return Tallied(name, direction.casefold(), _seconds(seconds), class_name(label) if label else None, is_sure)


def _seconds(text: str) -> float:
    if not re.fullmatch(r"(\d{1,3}:){0,2}(\d{1,9}([.,]\d*)?|[.,]\d+)([eE][+-]?0?\d)?", text):
        raise ValueError(f"the time {text!r}. Write the seconds from the video's start, as in 83.5 or 1:23.5")
    parts = text.replace(",", ".").split(":")
    return sum(float(part) * 60.0**power for power, part in enumerate(reversed(parts)))

"""A record of the guesses in a folder of crops: the tracks whose class a model chose, and not a person.

It is only appended to, so `collect` and `review` can write at the same time, and a kill damages at most one line.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from edgecaps_runtime.imaging.crop_files import UNSORTED
from edgecaps_runtime.system.files import check_format

GUESSES_FILE = "guesses.jsonl"
FORMAT = 1


def read_guesses(folder: Path) -> set[str]:
    """Returns CLASS/TRACK, so a track that someone has moved to another class is no longer a guess.

    A class whose whole folder is missing may have been renamed. Its guesses stay guesses, in whichever class they are.
    """
    path = folder / GUESSES_FILE
    if not path.is_file():
        return set()
    marks: dict[str, bool] = {}
    for line in path.read_bytes().splitlines():
        with suppress(ValueError, KeyError, TypeError):
            entry = json.loads(line)
            check_format(entry["format"], FORMAT, path)
            marks.pop(entry["track"], None)  # The latest line comes last.
            marks[entry["track"]] = entry["is_guess"]
    guesses = {track for track, is_guess in marks.items() if is_guess}
    classes = {entry.name for entry in folder.iterdir() if entry.is_dir()} if guesses else set()
    # `collect` marks a track under each label that it has on the way, and only the last of those lines holds.
    latest = {track.partition("/")[2]: track for track in marks}
    orphans = {name for name, track in latest.items() if marks[track] and track.partition("/")[0] not in classes}
    moved = (f"{label}/{name}" for label in classes - {UNSORTED} for name in orphans)
    return guesses | {track for track in moved if marks.get(track, True) and (folder / track).exists()}


def mark_guesses(folder: Path, marks: Mapping[str, bool]) -> None:
    """Call this before the tracks are put in their folders, so that a kill never leaves a guess unmarked."""
    if marks:
        entries = ({"format": FORMAT, "track": track, "is_guess": is_guess} for track, is_guess in marks.items())
        with (folder / GUESSES_FILE).open("ab") as file:
            # The leading line break also ends a line that an earlier kill left incomplete.
            file.write("".join("\n" + json.dumps(entry) for entry in entries).encode())

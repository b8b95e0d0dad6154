"""A record of which tracks in a folder of crops got their class from a model, and not from a person.

Such a track is a "guess". The record's file is only appended to, so the commands `collect` and `review` can write it at
the same time, and a kill damages at most one line.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from edgecaps_runtime.inference.metadata import UNSORTED
from edgecaps_runtime.system.files import check_format

GUESSES_FILE, FORMAT = "guesses.jsonl", 1


def read_guesses(folder: Path) -> set[str]:
    """Returns the tracks whose class a model chose, as CLASS/TRACK.

    The class is part of the key, so a track that someone has moved to another class by hand is no longer a guess. If a
    class's whole folder is missing, the folder may have been renamed by hand. The guesses of that class then count as
    guesses in whichever class's folder now holds them.
    """
    marks, path = dict[str, bool](), folder / GUESSES_FILE
    for line in path.read_bytes().splitlines() if path.is_file() else ():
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
    places = (f"{label}/{name}" for label in classes - {UNSORTED} for name in orphans)
    return guesses | {place for place in places if marks.get(place, True) and (folder / place).exists()}


def mark_guesses(folder: Path, marks: Mapping[str, bool]) -> None:
    """Records whether each track is a guess.

    Call this before the tracks are put in their folders, so that a kill never leaves a guess unmarked.
    """
    if marks:
        entries = ({"format": FORMAT, "track": track, "is_guess": is_guess} for track, is_guess in marks.items())
        with (folder / GUESSES_FILE).open("ab") as file:
            # The leading line break also ends a line that an earlier kill left incomplete.
            file.write("".join("\n" + json.dumps(entry) for entry in entries).encode())

"""The table of docs/performance.md on the history: report times on a year of crossings, and the cost of writing."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import typer

from benchmarks.baselines import decode_only, frames_of
from benchmarks.tables import Ratio, print_table
from benchmarks.timing import on_one_core, side_by_side
from edgecaps.commands.process import prepare_opencv
from edgecaps.commands.run import run_live
from edgecaps.options.cameras import RunOptions
from edgecaps_runtime.history.database import open_for_writing

YEAR_BEGAN, YEAR = 1_767_225_600, 365 * 86_400  # The year is 2026, in UTC.
LINES, LABELS = ["north", "south"], ["car", "truck", "bus"]


def fill(path: Path, count: int) -> None:
    rng, regions = np.random.default_rng(0), json.dumps(dict.fromkeys(LINES, ("in", "out")))
    rows = (
        (YEAR_BEGAN + YEAR * track / count, LINES[kind % 2], ("in", "out")[kind // 2 % 2], LABELS[kind // 4], track)
        for track, kind in enumerate(rng.integers(12, size=count).tolist())
    )
    with closing(open_for_writing(path)) as database, database:
        database.execute("INSERT INTO runs VALUES (1, 'road', 1, NULL, NULL)")
        database.execute("INSERT INTO coverage VALUES (1, 1, ?, ?, ?)", (YEAR_BEGAN, YEAR_BEGAN + YEAR, regions))
        database.executemany("INSERT INTO crossings VALUES (NULL, ?, 'road', ?, ?, ?, 1, ?, 0)", rows)


def reports(path: Path) -> Ratio:
    """Times the whole `report` command for a day and for a year, with intervals of 15 minutes."""
    command = [sys.executable, "-m", "edgecaps", "report", path, "--out", path.with_suffix(".csv"), "--overwrite"]
    report = partial(subprocess.run, check=True, capture_output=True)
    a_day = partial(report, [*command, "--from", "2026-06-01", "--to", "2026-06-02"])
    return Ratio("A year's report", "a day's", *side_by_side(a_day, partial(report, command), rounds=3))


def writing(run: Path, video: Path, work: Path) -> Ratio:
    height, width = next(frames_of(video)).shape[:2]
    lines = [
        {"from": [width // 2, 0], "to": [width // 2, height]},
        {"from": [0, height // 2], "to": [width, height // 2]},
    ]

    def count(*, keeps: bool) -> None:
        history = work / f"{time.monotonic_ns()}.db" if keeps else None
        run_live(RunOptions.parse(model=run, source=[str(video)], lines=lines, history=history, json=True))

    with on_one_core() as clock:
        times = side_by_side(partial(count, keeps=False), partial(count, keeps=True), rounds=7, clock=clock)
    return Ratio(f"A frame of {video.name} with --history", "without", *np.divide(times, decode_only(video)))


def main(run: Path, video: Path, crossings: int = 10_000_000) -> None:
    prepare_opencv()
    with tempfile.TemporaryDirectory() as folder:
        fill(path := Path(folder, "year.db"), crossings)
        title = f"{crossings:,} crossings in {path.stat().st_size / 2**20:.0f} MB"
        rows = [reports(path).cells(), writing(run, video, Path(folder)).cells()]
    print_table(title, ["edgecaps", "ms", "against", "ms", "ratio"], rows)


if __name__ == "__main__":
    typer.run(main)

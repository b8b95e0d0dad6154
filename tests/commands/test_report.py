"""The tables, the picture and the chart of `report`, on histories that are written row by row."""

import base64
import re
import time
import zipfile
from contextlib import ExitStack, closing
from pathlib import Path

import cv2
import numpy as np
import openpyxl
import pytest

import edgecaps
from edgecaps.live.outputs import Context, _views
from edgecaps.options.cameras import RunOptions
from edgecaps_runtime.counting.lines import Line
from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.detectors.motion.detector import MotionDetector
from edgecaps_runtime.history.database import open_for_writing, transaction
from edgecaps_runtime.history.runs import Watched, add_run
from edgecaps_runtime.history.views import NewViews, ViewWriter, latest_views
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import Frame
from tests.runtime.scenes import Kept, Script, picture, runner_of

EIGHT = 1773475200  # 2026-03-14T08:00Z
REGIONS = Regions(lines=[Line("=a", (50, 0), (50, 120)), Line("b", (110, 0), (110, 120))])
NAMES = {"=a": {"in": "<north>", "out": "south"}}
LINE = '[[lines]]\nname = "gate"\nfrom = [70, 0]\nto = [70, 240]\nin = "north"\n'


def store(*tracks, hours=3):
    """A track is its minute after 08:00, its label and the lines that it crosses."""
    with closing(open_for_writing(Path("h.db"))) as database, database:
        run = add_run(database, Watched("road", True))
        covered = run, EIGHT, EIGHT + 3600 * hours, '{"=a": ["in", "out"], "b": ["in", "out"]}'
        database.execute("INSERT INTO coverage VALUES (NULL, ?, ?, ?, ?)", covered)
        for track, (minute, label, *lines) in enumerate(tracks):
            rows = [(EIGHT + 60 * minute, line, label, run, track) for line in lines]
            database.executemany("INSERT INTO crossings VALUES (NULL, ?, 'road', ?, 'in', ?, ?, ?, 0)", rows)


def view(days=30, **fields):
    result = Result(Frame(picture(), 0), [], [], {}, regions=REGIONS, **fields)
    ViewWriter(Path("h.db"), [("road", dict(NAMES), 1e9)], days).write(result)


def summary(*flags, cli):
    cli("report", "h.db", "--timezone", "UTC", "--out", "r.xlsx", "--overwrite", *flags)
    rows = openpyxl.load_workbook("r.xlsx")["summary"].values
    return [[cell for cell in row if cell is not None] for row in rows]


def page(cli):
    cli("report", "h.db", "--out", "r.html", "--overwrite")
    return Path("r.html").read_text()


def test_totals_and_movements_account_for_every_object(cli):
    store((1, "car", "=a", "b"), (2, "bus", "=a", "b"), (3, "car", "=a"), (170, "car", "b"), (171, "car", "b", "b"))
    view()
    rows = summary(cli=cli)
    assert rows[2:5] == [
        ["name", "direction", "bus", "car", "total", "coverage"],
        ["=a", "<north>", 1, 2, 3, 1],
        ["=a", "south", 0, 0, 0, 1],
    ]
    at = rows.index(["from", "to =a", "to b", "only this line", "total"])
    assert rows[at + 1 : at + 3] == [["=a", 0, 2, 1, 3], ["b", 0, 1, 1, 2]]
    with zipfile.ZipFile("r.xlsx") as file:
        assert file.read("xl/charts/chart1.xml").count(b"<c:ser>") == 4
        assert not any(b"<f>" in file.read(name) for name in file.namelist() if "worksheets" in name)
    by_line = list(openpyxl.load_workbook("r.xlsx")["by line"].values)
    assert (by_line[0][1], by_line[1]) == ("road, =a, <north>", ("2026-03-14 08:00:00", 3, 0, 2, 0))
    assert {row["direction"] for row in edgecaps.report("h.db")} == {"in", "out"}
    assert {row["to"] for row in edgecaps.report("h.db", movements=True)} == {"b"}
    assert re.search(r"=a +<north> +1 +2 +3 ", cli("report", "h.db").out)
    assert "only this line" in cli("report", "h.db", "--movements").out
    assert "<north>" not in page(cli)
    assert "&lt;north&gt;" in page(cli)


@pytest.mark.parametrize(
    ("minutes", "flags", "hour"),
    [
        ([5, 50, 50, 70, 95, 170], ["--interval", "1d"], r" 08:45.* to .* 09:45.*factor is 0\.50"),
        ([5, 170, 171], [], r" 10:00.* to .* 11:00.*factor is 0\.25"),
        ([5, 5, 5, 80], ["--from", "2026-03-14T08:10"], r" 09:15.* to .* 10:15"),
        ([5], ["--to", "2026-03-14T08:50"], "There is none"),
        ([], [], "There is none"),
    ],
)
def test_the_peak_hour_is_the_busiest_four_quarters_of_the_period(cli, minutes, flags, hour):
    store(*[(minute, "car", "b") for minute in minutes])
    rows = summary(*flags, cli=cli)
    assert re.search(hour, rows[rows.index(["road. Peak hour"]) + 1][0])


def test_the_picture_expires_and_goes_with_its_run_and_a_renamed_line_keeps_its_directions(cli, monkeypatch):
    store((1, "car", "b"))
    assert "<svg" not in page(cli)
    view(days=2, renamed=[("=a", "b")])
    jpeg = base64.b64decode(re.search(r'image/jpeg;base64,([^"]+)', page(cli))[1])
    assert np.abs(cv2.imdecode(np.frombuffer(jpeg, np.uint8), 1) - picture().astype(int)).mean() < 3
    assert "road, b, south" in page(cli)
    later = time.time() + 3 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert ("image/jpeg" in page(cli), page(cli).count("<polygon")) == (False, 2)
    cli("forget", "h.db", "--run", 1)
    with transaction(Path("h.db")) as database:
        assert database.execute("SELECT * FROM views").fetchall() == []


def test_a_view_is_stored_again_only_for_new_lines():
    kept = Kept()
    sink = NewViews(kept, 30)
    for index, regions in enumerate([REGIONS, REGIONS, Regions()]):
        sink.write(Result(Frame(picture(), 0, index), [], [], {}, regions=regions))
    assert [result.frame.index for result in kept] == [0, 2]


@pytest.mark.parametrize(
    ("options", "has_picture"),
    [
        ({}, True),
        ({"max_pictures_mb": 0}, False),
        ({"detector": "face"}, False),
        ({"detector": "face", "max_pictures_mb": 1}, True),
    ],
)
def test_a_run_stores_the_directions_and_a_picture_if_it_may(options, has_picture):
    store()
    Path("c.toml").write_text(LINE)
    parsed = RunOptions.parse(config="c.toml", source="road.mp4", history="h.db", **options)
    (sink,) = _views(parsed, Context(runner_of([Script([])], MotionDetector), ExitStack(), names_in_history=["road"]))
    with closing(sink):
        sink.write(Result(Frame(picture(), 0), [], [], {}))
    with transaction(Path("h.db")) as database:
        stored = latest_views(database)["road"]
    assert (stored["directions"], bool(stored["jpeg"])) == ({"gate": {"in": "north", "out": "out"}}, has_picture)


def test_two_directions_cannot_share_a_name():
    Path("c.toml").write_text(f'{LINE}out = "north"')
    with pytest.raises(edgecaps.UserError, match="same name"):
        RunOptions.parse(config="c.toml")

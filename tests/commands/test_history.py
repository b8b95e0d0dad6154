"""`run --history` and `report`, on three walkers who cross and cross again."""

import csv
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import openpyxl
import pytest
from matplotlib.figure import Figure

import edgecaps
from edgecaps.live import history as recording
from edgecaps.review.crossings import CrossingsSite
from edgecaps_runtime.sinks import queued
from tests.commands.test_train_detector import film_walkers
from tests.helpers import EDGECAPS, ROOT, free_port, program, read_events, running, wait_for

START = "2026-03-14T08:00:00+01:00"
CONFIG = """
threshold = 0
[[lines]]
name = "=west"
from = [50, 0]
to = [50, 120]
[[lines]]
name = "east"
from = [110, 0]
to = [110, 120]
[[zones]]
name = "middle"
box = [60, 0, 100, 120]
"""


@pytest.fixture
def count(cli, trained):
    film_walkers(Path("yard.mp4"))
    Path("yard.toml").write_text(CONFIG)

    def run(*flags, source="yard.mp4", start=START, call=cli.json):
        timing = ["--start", start] * bool(start)
        return call("run", trained, "--source", source, "--config", "yard.toml", "--history", "h.db", *timing, *flags)

    return run


def cut(video, folder, firsts):
    """Cuts the walkers' video at these frames without loss, and names the files as a recorder would."""
    Path(folder).mkdir()
    for first, last in zip(firsts, [*firsts[1:], 240], strict=True):
        trim = f"trim=start_frame={first}:end_frame={last},setpts=PTS-STARTPTS"
        name = f"{folder}/ch01_202603140800{first // 15:02}.mp4"
        subprocess.run(
            [program("ffmpeg"), "-v", "error", "-i", video, "-vf", trim, "-r", "15", "-qp", "0", name], check=True
        )


def stored():
    crossings = query("SELECT round(time, 2), name, direction FROM crossings ORDER BY 1, 2, 3")
    moved = Counter()
    for row in edgecaps.report("h.db", movements=True):
        moved[row["from"], row["to"]] += row["count"]
    return crossings, +moved, {row["start"]: row["coverage"] for row in edgecaps.report("h.db", interval="4s")}


def sums(summary):
    return Counter(key[:2] for key in Counter(totals_of(summary)).elements())


def query(sql):
    with closing(sqlite3.connect("h.db")) as database:
        return database.execute(sql).fetchall()


def reported(**options):
    totals = Counter()
    for row in edgecaps.report("h.db", **options):
        totals[row["name"], row["direction"], row["label"]] += row["count"]
    return +totals


def totals_of(summary):
    kinds = ((name, kind, labels) for name, own in summary["counts"].items() for kind, labels in own.items())
    return {
        (name, kind, label): n
        for name, kind, own in kinds
        if kind in ("in", "out", "entries")
        for label, n in own.items()
    }


def test_a_report_has_the_runs_totals_and_the_events_intervals(cli, count):
    summary = count("--events", "events.jsonl")
    assert reported(interval="5s") == reported(interval="1d") == totals_of(summary)
    events, binned = read_events("events.jsonl"), Counter()
    assert events[15]["timestamp"] == "2026-03-14T07:00:01.000Z"
    rows = cli.json("report", "h.db", "--interval", "5s", "--timezone", "Europe/Berlin")
    for row in rows:
        binned[row["start"], row["name"], row["direction"]] += row["count"] * (row["name"] != "middle")
    assert +binned == Counter(
        (f"2026-03-14T08:00:{event['time'] // 5 * 5:02.0f}+01:00", crossing["line"], crossing["direction"])
        for event in events
        for crossing in event["crossings"]
    )
    assert list({row["start"]: row["coverage"] for row in rows}.values()) == [1, 1, 1, 0.2]
    seconds = sum(summary["counts"]["middle"]["seconds"].values())
    assert query("SELECT sum(seconds) FROM crossings")[0][0] == pytest.approx(seconds, abs=0.05)
    pictures = [cv2.imdecode(np.frombuffer(jpeg, np.uint8), 1) for (jpeg,) in query("SELECT jpeg FROM pictures")]
    assert len(pictures) == sum(reported().values()) > 20
    assert all(picture.max() > 180 for picture in pictures)


def test_a_video_counts_once_whatever_its_start_or_copy_and_later_ones_go_on(cli, count):
    count("--max-frames", 100)  # A walker is on a line in this frame.
    whole = totals_of(count(source=shutil.copy("yard.mp4", "renamed.mp4")))
    assert reported() == whole
    assert "were replaced" in count("--max-frames", 100, call=cli).err
    assert reported().total() == sum(whole.values())
    count()
    for start in "2026-03-14T09:00:00+01:00", START, None:
        assert totals_of(count(source="renamed.mp4", start=start)) == reported() == whole
    Path("later.mp4").write_bytes(Path("yard.mp4").read_bytes() + b"\0\0\0\x08free")
    Path("later.mp4").replace("yard.mp4")
    assert totals_of(count(start="2026-03-14T08:01:00+01:00")) == reported() == {key: 2 * n for key, n in whole.items()}
    coverage = {row["start"]: row["coverage"] for row in edgecaps.report("h.db", interval="20s")}
    assert list(coverage.values()) == [0.8, 0, 0, 0.8]
    assert reported(from_="2026-03-14T07:00:30Z", to="2026-03-14T07:02:00Z") == whole


def test_cameras_are_told_apart_by_name_or_else_by_their_video(cli, count):
    once = sum(totals_of(count()).values())
    Path("other.mp4").write_bytes(Path("yard.mp4").read_bytes() + b"\0\0\0\x08free")  # This is an empty MP4 box.
    count(source="other.mp4")
    assert reported().total() == 2 * once
    said = []
    for video in "yard.mp4", "other.mp4", "yard.mp4":
        Path("yard.toml").write_text(f"{CONFIG}[[cameras]]\nname = 'gate'\nsource = '{video}'")
        said.append("already held some of these hours" in count(source="gate", call=cli).err)
    assert query("SELECT DISTINCT camera FROM crossings") == [("gate",)]
    assert said == [False, True, False]
    assert reported().total() == once


def test_a_line_that_is_added_later_is_counted_for_those_hours_too(count):
    Path("yard.toml").write_text(CONFIG.partition('[[lines]]\nname = "east"')[0])
    count()
    Path("yard.toml").write_text(CONFIG)
    assert totals_of(count()) == reported()
    assert sum(row["count"] for row in edgecaps.report("h.db", movements=True)) >= 8


def test_movements_go_from_a_tracks_first_line_to_its_last(count):
    count()
    moved = Counter()
    for row in edgecaps.report("h.db", movements=True):
        moved[row["from"], row["to"]] += row["count"]
    assert set(+moved) == {("=west", "east"), ("east", "=west")}
    assert min((+moved).values()) >= 4


@pytest.mark.full
def test_without_start_it_says_which_time_it_took(cli, count):
    stamp = "-metadata", "creation_time=2026-06-01T10:00:00Z"
    subprocess.run(
        [program("ffmpeg"), "-v", "error", "-i", "yard.mp4", "-c", "copy", *stamp, "stamped.mp4"], check=True
    )
    assert "by its creation time" in count("--max-frames", 2, source="stamped.mp4", start=None, call=cli).err
    os.utime("yard.mp4", (2e9, 2e9))
    assert "by its last change" in count("--max-frames", 2, start=None, call=cli).err
    created = datetime.fromisoformat("2026-06-01T10:00:00+00:00").timestamp()
    assert query("SELECT began FROM coverage") == [(created,), (2e9 - 16,)]


def test_pictures_give_way_to_their_budget_and_counts_do_not(count):
    summary = count("--max-pictures-mb", 0.008)
    ((size, newest),) = query("SELECT total(length(jpeg)), max(crossing) FROM pictures")
    assert 0 < size < 0.008 * 2**20
    assert newest == sum(totals_of(summary).values()) == reported().total()
    count("--max-pictures-mb", 0, "--max-frames", 2)
    assert query("SELECT max(crossing) FROM pictures") == [(newest,)]


def test_the_guide_goes_from_a_folder_to_a_spreadsheet_in_which_names_stay_text(cli, count, run):
    guide = (ROOT / "docs/guide.md").read_text().partition("## A survey")[2].partition("\n## ")[0]
    _, *lines = re.findall(r"(?m)^edgecaps (.*)", guide)  # tests/commands/test_teach.py runs the first.
    shutil.copytree(run, "model")
    cut("yard.mp4", "yard", (0, 50, 100, 150, 200))
    for line in lines:
        cli(*shlex.split(line))
    headings, *rows = openpyxl.load_workbook("counts.xlsx").worksheets[0].rows
    assert [cell.value for cell in headings] == [
        "start",
        "end",
        "camera",
        "name",
        "direction",
        "label",
        "count",
        "coverage",
    ]
    assert (rows[0][3].value, rows[0][3].data_type) == ("=west", "s")
    assert sum(row[6].value for row in rows) > 20
    for name in "r.csv", "r.csv", "r.html":
        cli("report", "counts.db", "--out", name)
    assert len(list(Path().glob("r*.csv"))) == 2
    assert next(csv.DictReader(Path("r.csv").read_text("utf-8-sig").splitlines()))["name"] == "'=west"
    assert Path("r.html").read_text().count("image/svg") == 5
    assert re.search(r"gate +east +in .* 1\.7%", cli("report", "counts.db").out)


def test_a_folder_gives_what_the_uncut_video_does_even_if_it_is_interrupted(cli, count):
    whole = count()
    expected = stored()
    Path("h.db").unlink()
    cut("yard.mp4", "yard", (0, 20, 50, 150, 200))
    assert (totals_of(count(source="yard")), stored()) == (totals_of(whole), expected)
    for frames in 152, 190:
        Path("h.db").unlink()
        count("--max-frames", frames, source="yard")
        resumed = count(source="yard")
        assert (resumed["frames"], sums(resumed), stored()) == (190, sums(whole), expected)
    assert (count(source="yard")["frames"], stored()) == (240, expected)
    count("--max-frames", 190, source="yard")
    assert count("--min-size", 1, source="yard")["frames"] == 240
    assert "part of the recording" in count("--record", "yard/seen.mp4", source="yard", call=cli.error)


def test_a_damaged_file_costs_its_own_time_and_is_still_reported_after_an_interruption(cli, count):
    cut("yard.mp4", "yard", (0, 60, 120, 180, 210))
    Path("yard/ch01_20260314080004.mp4").write_bytes(b"no video")
    count("--max-frames", 170, source="yard", call=cli.error)
    assert "ch01_20260314080004.mp4" in count(source="yard", call=cli.error)
    assert list(stored()[2].values()) == [1, 0, 1, 1]


def test_a_guessed_start_drops_no_count(cli, count):
    Path("other.mp4").write_bytes(Path("yard.mp4").read_bytes() + b"\0\0\0\x08free")
    once = sum(totals_of(count("--name", "gate", start=None)).values())
    count("--name", "gate", source="other.mp4", start=None)
    assert reported().total() == 2 * once
    count("--name", "gate", start=None)
    assert query("SELECT camera, count(*) FROM crossings GROUP BY camera") == [("gate", 2 * once)]
    assert "--name is for one" in count("--name", "gate", "--source", "other.mp4", call=cli.error)


def test_mistakes_are_named_and_spoil_nothing(cli, count):
    assert "no history" in cli.error("report", "h.db")
    with closing(sqlite3.connect("h.db")) as database:
        database.execute("CREATE TABLE mine (x)")
    before = Path("h.db").read_bytes()
    assert "another program's" in count(call=cli.error)
    assert Path("h.db").read_bytes() == before
    Path("h.db").unlink()
    assert "takes a time such as" in count(start="14.3.2026", call=cli.error)
    assert "is a camera" in count(source="csi://0", call=cli.error)
    count("--max-frames", 5)
    for flags, cause in (
        ("--interval 15", "a unit"),
        ("--timezone Mars", "no time zone"),
        ("--from 2026-10-25T02:30 --timezone Europe/Berlin", "clocks change"),
        ("--from 2027-01-01", "leave no time"),
        ("--from 1980-01-01 --interval 1s", "past the limit"),
        ("--out r.pdf", ".xlsx"),
    ):
        assert cause in cli.error("report", "h.db", *flags.split())
    query("PRAGMA user_version = 4")
    assert "Upgrade edgecaps" in cli.error("report", "h.db")


def test_a_full_disk_stops_the_history_alone(cli, count, monkeypatch):
    monkeypatch.setattr(queued, "FILE_RETRY_SECONDS", 0)

    def open_within_a_limit(path, open_database=recording.open_for_writing):
        database = open_database(path)
        database.execute("PRAGMA max_page_count = 1")  # SQLite then reports a full disk when the file must grow.
        return database

    monkeypatch.setattr(recording, "open_for_writing", open_within_a_limit)
    assert "disk is full" in count("--events", "events.jsonl", call=cli.error)
    assert len(read_events("events.jsonl")) == 240
    assert 0 < reported().total() == query("SELECT count(*) FROM crossings")[0][0]


def test_it_is_read_while_it_is_written_and_a_kill_loses_no_crossing_older_than_a_second(count, trained):
    command = "run", trained, "--source", "yard.mp4", "--config", "yard.toml", "--history", "h.db", "--start", START
    with running(
        *EDGECAPS, *command, "--events", "events.jsonl", "--serve", free_port()
    ):  # The page slows it to true speed.
        wait_for(lambda: Path("events.jsonl").exists() and Path("events.jsonl").read_text().count("\n") > 45)
        assert reported()
        text = Path("events.jsonl").read_text()
        crossed = text.count('"line"')
        wait_for(lambda: Path("events.jsonl").read_text().count("\n") > text.count("\n") + 15)  # That is one second.
    assert query("SELECT count(*) FROM crossings WHERE direction != 'entries'")[0][0] >= crossed > 0
    assert sum(totals_of(count()).values()) == reported().total()


def test_checks_leave_the_counts_give_an_estimate_and_outlive_a_recount(cli, count):
    count()
    assert "checked" not in cli("report", "h.db").out
    before, page = reported(), CrossingsSite(Path("h.db")).app().test_client()
    answers = [{"verdict": "nothing"}, {"verdict": "unclear"}, {"verdict": "object", "label": "=dog"}, *[None] * 8]
    for answer in answers:
        crossing = page.get("/next.json").json["crossing"]
        body = {"crossing": crossing["id"], **(answer or {"verdict": "object", "label": crossing["label"]})}
        assert [page.post("/check", json=body).status_code for _ in range(2)] == [200, 400]
    assert [one for (one,) in query("SELECT crossing FROM checks")] != list(range(1, 12))
    checks = "SELECT round(time - (SELECT max(start) FROM runs), 2), name, track, verdict, checks.label FROM checks"
    checks += " JOIN crossings ON id = crossing ORDER BY 1, 2, 3"
    answered = query(checks)
    count(start="2026-03-14T08:30:00+01:00")
    assert (query(checks), reported()) == (answered, before)
    assert f"about {0.9 * before.total():.0f} of those {before.total()}" in cli("report", "h.db").out
    share = "8 of 10 were right: 80%, with a 95% interval of 49% to 94%"
    cli("report", "h.db", "--out", "r.html"), cli("report", "h.db", "--out", "r.xlsx")
    sheet = " ".join(cell.value for cell in openpyxl.load_workbook("r.xlsx")["checks"]["A"])
    for text in cli("report", "h.db").out, cli("report", "h.db", "--json").err, Path("r.html").read_text(), sheet:
        assert share in text
        assert "cannot show objects that were missed" in text
    assert "checked" not in cli("report", "h.db", "--from", "2026-03-13", "--to", "2026-03-14T06:00Z").out


def test_a_spot_check_offers_every_class_and_takes_a_typed_one_for_the_same(count):
    count()
    page = CrossingsSite(Path("h.db")).app().test_client()
    assert set(page.get("/next.json").json["labels"]) == set("0123456789")
    for label in "truck", " Truck":
        crossing = page.get("/next.json").json["crossing"]["id"]
        page.post("/check", json={"crossing": crossing, "verdict": "object", "label": label})
    assert query("SELECT label FROM checks") == [("truck",)] * 2
    assert page.get("/next.json").json["last_checked"] == crossing


def test_a_renamed_line_has_its_counts_once_and_a_line_that_was_taken_out_keeps_its_own(count):
    count()
    before = reported()
    Path("yard.toml").write_text(CONFIG.replace("east", "far").replace("=west", "new").replace("[50, 0]", "[40, 0]"))
    count()
    by_name = Counter(name for name, *_ in reported().elements())
    assert by_name.keys() == {"=west", "new", "far", "middle"}
    assert by_name["far"] == sum(n for (name, *_), n in before.items() if name == "east")


def test_a_wrong_run_is_removed_and_leaves_no_coverage(cli, count):
    count("--max-frames", 100)
    whole = totals_of(count())
    Path("other.mp4").write_bytes(Path("yard.mp4").read_bytes() + b"\0\0\0\x08free")
    count(source="other.mp4", start="2026-03-15")
    assert [source["runs"] for source in cli.json("forget", "h.db")] == [[1, 2], [3]]
    assert "no run 9" in cli.error("forget", "h.db", "--run", 9)
    assert "removed" in cli("forget", "h.db", "--run", 2).out
    assert (reported(), query("SELECT DISTINCT run FROM coverage")) == (whole, [(3,)])


def test_pictures_of_crossings_expire_and_their_counts_do_not(count):
    count()
    with closing(sqlite3.connect("h.db")) as database, database:
        database.execute("UPDATE pictures SET stored = stored - 31 * 86400 WHERE id > 5")
    before = reported()
    count("--max-frames", 1)
    assert (query("SELECT count(*) FROM pictures"), reported()) == ([(5,)], before)


@pytest.mark.parametrize("flags", [(), ("--max-frames", 3)], ids=["counts", "none"])
def test_a_chart_starts_at_zero_and_nothing_covers_its_bars(cli, count, monkeypatch, flags):
    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda own, *args, **keys: figures.append(own) or save(own, *args, **keys))
    count(*flags)
    cli("report", "h.db", "--out", "report.html")
    (axes,), (legend,) = figures[0].axes, figures[0].legends
    *bars, shade = axes.patches
    assert axes.get_ylim()[0] == 0
    assert not legend.get_window_extent().overlaps(axes.get_window_extent())
    assert shade.zorder < min(bar.zorder for bar in bars)

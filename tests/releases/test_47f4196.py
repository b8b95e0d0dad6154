"""The folder 47f4196 holds a history with two checks, its video and config, and crops, all written by that release."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import edgecaps
from edgecaps.review.folder import ReviewFolder


@pytest.fixture(autouse=True)
def stored(own_folders, tmp_path):
    shutil.copytree(Path(__file__).with_name("47f4196"), tmp_path, dirs_exist_ok=True)


def rows_in(table):
    with closing(sqlite3.connect("counts.db")) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_a_history_is_reported_without_being_changed(cli):
    before = Path("counts.db").read_bytes()
    assert sum(row["count"] for row in edgecaps.report("counts.db")) == 12
    assert "2 random crossings" in cli("report", "counts.db").out
    assert cli.json("forget", "counts.db")[0]["crossings"] == 12
    assert Path("counts.db").read_bytes() == before


def test_its_video_is_counted_again_under_another_start_and_name_and_keeps_its_checks(cli, trained):
    Path("yard.toml").write_text(Path("yard.toml").read_text().replace("gate", "door"))
    flags = "--source", "yard.mp4", "--config", "yard.toml", "--history", "counts.db", "--start", "2026-03-15T09:00Z"
    for more in ("--max-frames", 1), ():
        cli("run", trained, *flags, *more)
        rows = edgecaps.report("counts.db", timezone="UTC")
        assert {(row["start"][:13], row["name"]) for row in rows} == {("2026-03-15T09", "door")}
        assert (sum(row["count"] for row in rows), rows_in("checks"), rows_in("pictures")) == (12, 2, 12)


def test_its_crops_are_guesses():
    assert [card.is_guess for card in ReviewFolder(Path("crops")).cards.values()] == [True] * 4

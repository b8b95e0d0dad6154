"""`eval` on a video with a tally of its crossings."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps import UserError
from edgecaps.data.formats.tally import Tallied, read_tally
from edgecaps.evaluation.tally import tally_figures
from tests.runtime.scenes import filmed, picture

CLEAN = [Tallied("Gate é", "in", 1.5, "car"), Tallied("Gate é", "out", 83.0, None, False)]


def read(text, encoding="utf-8"):
    Path("t.csv").write_text(text, encoding)
    return read_tally(Path("t.csv"), ["Gate é", "lane"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "line,seconds,direction,label,sure\nGate é,1.5,in,car,1\nGate é,83,out,,0\n",
        "Monday\r\n\r\nSeconds;Line;Direction;Sure;Label;Note\r\n"
        "1,5;gate É;IN;TRUE;car;red\r\n;;;\r\n83;Gate é;Out;FALSE",
        "line\tseconds\tdirection\tlabel\tsure\n Gate é \t0:01.5\tin\tcar\nGate é\t00:01:23\tout\t\t0.0\n",
        "line|seconds|direction|label|sure\nGate é|1.50E+00|in|car|yes\nGate é|8.3E+01|out||no",
    ],
)
def test_a_tally_is_read_as_people_save_it(text, encoding):
    assert read(text, encoding) == CLEAN


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("door,1,in", r"Row 2 .* line 'door'.* It has: Gate é, lane"),
        ("lane,1,north", "direction 'north'. Write in or out"),
        ("lane,-1,in", "time '-1'"),
        ("lane,nan,in", "time 'nan'"),
        ("lane,1,5,in,car", "more cells"),
        ('lane,"1,234",in', "thousands or a fraction"),
        ('lane,1,in,"car\nlane,2,in', "quote"),
    ],
)
def test_a_wrong_row_is_named(row, cause):
    with pytest.raises(UserError, match=cause):
        read(f"line,seconds,direction,label\n{row}")


@given(st.text('lanei,;"\n\t01.:-', max_size=40))
def test_any_rows_give_crossings_or_a_message(rows):
    try:
        crossings = read(f"line,seconds,direction\nlane,1,in\n{rows}")
    except UserError as error:
        assert "t.csv" in str(error)
    else:
        assert crossings[0] == Tallied("lane", "in", 1, None)


def errors(true, counted):
    figures = tally_figures(true, counted)
    return figures["missed"], figures["extra"]


def at(*times, sure=True):
    return [Tallied("a", "in", time, "car", sure) for time in times]


def test_crossings_match_one_to_one_within_two_seconds():
    assert errors(at(1, 3), at(2.9, 4.9)) == (0, 0)  # and not the nearest first
    assert errors(at(1), at(3.1)) == errors(at(1), [Tallied("a", "out", 1, "car")]) == (1, 1)
    assert errors(at(1), at(1, 1)) == (0, 1)
    assert errors(at(1) + at(2, 9, sure=False), at(2, 9)) == errors([], []) == (0, 0)
    figures = tally_figures([*at(1), Tallied("a", "in", 9, None)], [Tallied("a", "in", time, "bus") for time in (1, 9)])
    assert (figures["f1"], figures["named_f1"]) == (1, 0.5)


@given(*[st.lists(st.floats(0, 20), max_size=12)] * 2)
def test_missed_less_extra_is_the_error_of_the_total(true, counted):
    missed, extra = errors(at(*true), at(*counted))
    assert missed - extra == len(true) - len(counted)


def test_eval_checks_the_counts_without_boxes(cli, trained):
    passing = [picture()] * 20 + [picture((x, 50, x + 10, 60)) for x in range(20, 120, 4)]
    filmed(passing * 2, "", 10)
    Path("c.toml").write_text('threshold = 1\n[[lines]]\nname = "<gate>"\nfrom = [70, 0]\nto = [70, 240]')
    command = "eval", trained, "filmed.mp4", "--config", "c.toml"
    assert "filmed.counts.csv" in cli.error(*command)
    tally = Path("filmed.counts.csv")
    tally.write_text("line,seconds,direction\n<gate>,3,in\n<gate>,8,out\n")
    figures = cli.json(*command)
    assert [(line["counted"], line["true"]) for line in figures["lines"]] == [(2, 1), (0, 1)]
    assert [error["kind"] for error in figures["crossings"]["errors"]] == ["extra", "missed"]
    assert re.search(r"F1 0\.500.*missed at 8\.0 s: <gate> out", cli(*command, "--report", "r.html").out, re.DOTALL)
    assert "<td>missed<td>8.0<td>&lt;gate&gt;<td>out" in Path("r.html").read_text()
    assert cli.json(*command, "--last", 45)["crossings"]["f1"] == 1
    assert "--config" in cli.error("eval", trained, "filmed.mp4")
    Path("filmed.gt.txt").write_text("21,1,20,50,10,10,1,1,1\n")
    both = cli.json(*command)
    assert (both["crossings"], both["true_boxes"]) == (figures["crossings"], 1)
    tally.write_text("line,seconds,direction\n<gate>,14:03:00,in\n")
    assert "the video ends at 8.9" in cli.error(*command)

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps import UserError
from edgecaps.data.footage.clips import Clip
from edgecaps.data.formats.mot import TrueBox, read_truth


def read(text, names=("car", "vélo"), encoding="utf-8", path=Path("gt.txt")):
    path.write_bytes(text.encode(encoding))
    return read_truth(path, names and list(names)).frames


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("3,7,-1.5,2,10,20,1,2,0.5\n", "utf-8"),
        ("# boxes\r\n\r\n3, 7, -1.5, 2, 10, 20, 1, 2,\r\n,,,\r\n", "utf-8-sig"),
        ("My boxes;;\nFrame;ID;bb_left;bb_top;Width;Height;conf;class\n3;7;-1,5;2;10;20;1;2;1", "cp1252"),
        ('"3.0"\t"7"\t"-1.5"\t2\t1e1\t20\t1\t2.0\t1\r', "utf-16"),
        ("3 7 -1.5  2 10 20 1 2 1", "utf-8"),
    ],
)
def test_truth_as_people_save_it(text, encoding):
    assert read(text, encoding=encoding) == {2: [TrueBox(7, (-1.5, 2, 8.5, 22), "vélo", True)]}


def test_rows_without_a_class_and_rows_that_do_not_count():
    assert read("1,-1,0,0,5,5,1,2.0,3.1,0", ["person"])[0] == [TrueBox(-1, (0, 0, 5, 5), "person", True)]
    assert [read(row, None)[0][0].label for row in ("1,1,0,0,5,5", "1,1,0,0,5,5,1,3,1")] == [None, "3"]
    assert not read("1,1,0,0,5,5,0,12,1")[0][0].counts


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,1,0,0,5,5,1,1,1", "from 1"),
        ("1,1,0,0,5,5,1,1,1\n2,1,0,0,5", "Line 2"),
        ("1,1,0,0,5,5,1,3,1", "class 3"),
        ("1,1,0,0,5,5,1,0,1", "class 0"),
        ("1,1,0,0,nan,5,1,1,1", "numbers only"),
        ("1;1;10,5;0;5;5\n2;1;1.012;0;5;5", "Line 2 .* 1.012, which may be"),
        ("1\t1\t1,012\t0\t5\t5", "1,012, which may be"),
        ("1,1,9,9,-5,5,1,1,1", "negative"),
        ("1,1,0,0,5,5\n1,1,9,9,5,5", "repeats the id"),
        ("id,frame,x,y,w,h\n1,1,0,0,5,5", "columns must be"),
        ("frame,id,x1,y1,x2,y2\n1,1,0,0,5,5", "columns must be"),
    ],
)
def test_unclear_truth_is_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        read(text)


@given(st.text("0123456789,,,,,.-e; \n\tx", max_size=60))
def test_any_text_is_read_or_refused(tmp_path_factory, text):
    with suppress(UserError):
        for index, boxes in read(text, path=tmp_path_factory.getbasetemp() / "gt.txt").items():
            assert index >= 0
            assert all(x1 <= x2 and y1 <= y2 for _, (x1, y1, x2, y2), _, _ in boxes)


def test_a_thousands_comma_does_not_shift_the_columns():
    Path("gt.txt").write_text("1,1,30,10,20,10,1,1,1\n2,1,1,031.5,10,20,10,1,1,1")
    with pytest.raises(UserError, match=r"Line 2 .* not 1,031"):
        read_truth(Path("gt.txt"), None)


def test_visdrones_ten_columns_have_classes_and_ignored_regions():
    (boxes,) = read("1,0,0,0,90,30,0,0,0,0\n1,0,0,40,90,30,0,0,0,0\n1,4,5,5,5,5,1,2,0,2").values()
    assert [(true.label, true.counts) for true in boxes] == [(None, False), (None, False), ("vélo", True)]
    assert read("1,1,0,0,5,5,1,-1,-1,-1")[0][0].label is None


def positions(names, frames):
    Path("img1").mkdir()
    for name in names:
        Path("img1", f"{name}.jpg").touch()
    Path("gt.txt").write_text("\n".join(f"{frame},1,0,0,5,5" for frame in frames))
    return list(Clip("clip", Path("img1"), Path("gt.txt"), None).truth().frames)


@pytest.mark.parametrize(
    ("names", "frames", "expected"),
    [
        (["000060", "000061", "000062"], [60, 62], [0, 2]),
        (["000000", "000001", "000002"], [0, 1], [0, 1]),
        (["000000", "000001", "000002"], [1, 3], [0, 2]),
        (["000001", "000006", "000011"], [1, 11], [0, 2]),
        (["000002", "000003", "000004"], [2, 3], [0, 1]),
        (["frame_000000", "frame_000001", "frame_000002"], [1, 2], [0, 1]),
        (["a", "b"], [2], [1]),
    ],
)
def test_frames_line_up_with_their_images(names, frames, expected):
    assert positions(names, frames) == expected


@pytest.mark.parametrize(
    ("names", "frames", "cause"),
    [([0, 1, 2], [1, 2], "six digits"), ([60, 61], [7], "fit neither"), ([1, 2, 4, 5], [3, 4], "missing")],
)
def test_frames_that_could_be_other_images_are_refused(names, frames, cause):
    with pytest.raises(UserError, match=cause):
        positions(names, frames)

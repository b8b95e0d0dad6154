import csv
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps import UserError
from tests.data.loading import labels, make, pixels


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("path,label\nim/é 1.png,7\nim/2.png,a b\n", "utf-8"),
        ("im/é 1.png,7\nim/2.png,a b\0", "utf-8"),
        ("My labels;;\r\n\r\nClass;Notes;File\r\n7,0;x, y;im\\é 1.png\r\n;;\r\na b ;;im\\2.png\r\n", "utf-8-sig"),
        ('"FILENAME"\t"LABEL"\r"im/é 1.png"\t"7"\r"im/2.png"\t"a b"\r', "utf-16"),
        ("sep=;\n;path;label\n0;im/é 1.png;7.0\n1;im/2.png;a b\nTotal: 2\n", "cp1252"),
    ],
)
def test_a_csv_as_people_save_it(text, encoding):
    make("d/im/é 1.png", "d/im/2.png")
    Path("d/labels.csv").write_bytes(text.encode(encoding))
    assert labels("d/labels.csv") == ["7", "a b"]
    assert len(pixels("d/labels.csv")) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,label\na.png,x\nb.png,\n", "Line 3 .* no label"),
        ("a.png,x,y\n", "which column"),
        ("path,label\na.png,x\nb.png,x,y\n", "Line 3 .* more cells"),
        ("one,two\n", "No row"),
        ("path,label,split\na.png,x,later\n", "split 'later'"),
    ],
)
def test_an_unclear_csv_is_refused(text, cause):
    Path("labels.csv").write_text(text)
    with pytest.raises(UserError, match=cause):
        labels("labels.csv")


@given(
    st.lists(st.from_regex(r'[a-d猫][a-d猫,;"| <&]{0,6}[a-d]', fullmatch=True), min_size=1), st.sampled_from(",;\t|")
)
def test_any_labels_survive_a_csv(tmp_path_factory, names, delimiter):
    path = tmp_path_factory.mktemp("table") / "labels.csv"
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [("path", "label"), *((f"{n}.png", x) for n, x in enumerate(names))]
        )
    assert labels(path) == names

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from edgecaps_runtime.system.files import safe_name


@given(st.text() | st.sampled_from(["..", "../up", "a/b", ".hidden", "猫" * 200]))
def test_any_text_becomes_one_visible_file_name(text):
    name = safe_name(text)
    assert Path("folder", name).parent == Path("folder")
    assert not name.startswith(".")
    assert 0 < len(name.encode()) < 200

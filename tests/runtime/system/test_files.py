import errno
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps_runtime.system.files import safe_name, write_bytes


@given(st.text() | st.sampled_from(["..", "../up", "a/b", ".hidden", "猫" * 200]))
def test_any_text_becomes_one_visible_file_name(text):
    name = safe_name(text)
    assert Path("folder", name).parent == Path("folder")
    assert not name.startswith(".")
    assert 0 < len(name.encode()) < 200


def test_a_full_disk_names_the_file(monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(OSError, match=r"model\.onnx"):
        write_bytes(Path("model.onnx"), b"")

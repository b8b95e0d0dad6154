import os
import subprocess
import sys


def test_a_kernel_compiles_again_if_its_cache_is_empty_and_needs_no_working_coverage(tmp_path):
    (tmp_path / "coverage.py").write_text("__version__ = '6.2'")
    (tmp_path / "own.py").write_text(
        "from edgecaps_runtime.kernels import *\n@kernel\ndef twice(x: float) -> float:\n    return 2 * x\n"
        "compile_kernels()\nprint(twice(2.0))"
    )
    for emptied in "nothing", "*.nbc", "*.nbi":
        for file in tmp_path.rglob(emptied):
            file.write_bytes(b"")
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        assert subprocess.check_output([sys.executable, tmp_path / "own.py"], env=environment) == b"4.0\n"
    assert all(file.stat().st_size for file in tmp_path.rglob("*.nb?"))

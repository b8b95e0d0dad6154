import os
import subprocess
import sys

import pytest


@pytest.mark.full
def test_the_kernels_tests_pass_with_bounds_checks(pytestconfig):
    """The checks need a cache of their own, because Numba would otherwise load code that was compiled without them."""
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0", "NUMBA_CACHE_DIR": str(pytestconfig.cache.mkdir("checked"))}
    command = sys.executable, "-m", "pytest", "-q", "-m", "kernel", "tests/runtime"
    outcome = subprocess.run(
        command, cwd=pytestconfig.rootpath, env=os.environ | checked, capture_output=True, text=True
    )
    assert outcome.returncode == 0, outcome.stdout

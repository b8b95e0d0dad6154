"""The benchmark runs to its end on the stand-ins. The figures that it prints there mean nothing."""

import os
import sys
from pathlib import Path

import pytest
import typer

from benchmarks import gpu
from tests.helpers import save_digits

TRTEXEC = """#!/bin/sh
for word; do
    case $word in --exportTimes=*) echo '[{"latencyMs": 9000}, {"latencyMs": 7000}]' > "${word#*=}";; esac
done
echo "$@" >> trtexec.log
"""


def test_it_prints_every_table(fake_gpu, trained, film, capfd, monkeypatch, tmp_path):
    Path("trtexec").write_text(TRTEXEC)
    Path("trtexec").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    with pytest.raises(typer.Exit) as stop:
        gpu.main(trained, str(save_digits("d.npz", step=50)), film.path, seconds=0, tests=False)
    lines = capfd.readouterr().out.splitlines()
    assert stop.value.exit_code == 0
    assert sum("| 8000.000 |" in line for line in lines) == 9
    assert all(any(line.startswith(start) for line in lines) for start in ("| int8 engine |", "| cpu |"))
    assert any("trtexec's latency: met" in line for line in lines)
    assert "--shapes=crops:32x1x8x8" in Path("trtexec.log").read_text()
    assert not list(trained.glob("*.engine"))


def test_without_a_gpu_it_measures_nothing(fake_gpu, monkeypatch):
    monkeypatch.setitem(sys.modules, "pycuda.driver", None)
    with pytest.raises(SystemExit, match=r"Nothing was measured.* pip install pycuda"):
        gpu.main()

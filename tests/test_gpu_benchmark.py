"""The parts of the GPU benchmark that can be right or wrong without a GPU."""

import os
import sys
from pathlib import Path

import pytest

import edgecaps
from benchmarks import gpu

TRTEXEC = """#!/bin/sh
for word; do
    case $word in --exportTimes=*) echo '[{"latencyMs": 9000}, {"latencyMs": 7000}]' > "${word#*=}";; esac
done
echo "$@" >> trtexec.log
"""


def test_trtexec_is_given_the_same_batch_and_its_median_is_taken(fake_gpu, monkeypatch, tmp_path):
    Path("trtexec").write_text(TRTEXEC)
    Path("trtexec").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert gpu.trtexec(tmp_path / "m.engine", (32, 1, 8, 8), 0) == 8000
    assert "--shapes=crops:32x1x8x8" in Path("trtexec.log").read_text()


def test_a_graph_that_could_not_be_captured_gives_no_figure(fake_gpu, run):
    made = edgecaps.export(run / "model.onnx", trt=True)
    fake_gpu.failing.add("capture")
    row = next(gpu.latencies("fp32", made, 0))
    assert (row["latency, graph"], row["call, graph"]) == (None, None)
    assert row["latency, plain"] > 0


def test_without_a_gpu_it_measures_nothing(fake_gpu, monkeypatch):
    monkeypatch.setitem(sys.modules, "pycuda.driver", None)
    with pytest.raises(SystemExit, match=r"Nothing was measured.* pip install pycuda"):
        gpu.main()

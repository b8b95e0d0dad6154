import json
import subprocess
import sys
from pathlib import Path

import pytest

import edgecaps
from tests.helpers import save_digits

# A process group that is still held at the exit has threads that can abort it.
RUN_AND_WATCH_THE_GROUP = """
import runpy, weakref
from torch import distributed

groups, destroy = [], distributed.destroy_process_group

def watch_and_destroy():
    groups.append(weakref.ref(distributed.group.WORLD))
    destroy()

distributed.destroy_process_group = watch_and_destroy
try:
    runpy.run_module("edgecaps", run_name="__main__")
finally:
    assert [group() for group in groups] == [None], "the group is still held"
"""


@pytest.mark.full
def test_two_processes_train_one_model_and_free_their_group():
    Path("script.py").write_text(RUN_AND_WATCH_THE_GROUP)
    torchrun = sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"
    train = "train", save_digits("data.npz", step=5), "--preset", "nano", "--epochs", "4", "--device", "cpu", "--json"
    done = subprocess.run([*torchrun, "--nproc-per-node=2", "script.py", *train], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "and 1 more" in done.stderr
    assert edgecaps.evaluate(json.loads(done.stdout)["run"], "digits")["top1"] > 0.8
    assert len(list(Path("runs").iterdir())) == 1

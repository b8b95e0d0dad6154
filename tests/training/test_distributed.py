import json
import subprocess
import sys
from pathlib import Path

import pytest

import edgecaps
from tests.helpers import save_digits

TRAIN_AND_WATCH_THE_GROUP = """
import weakref
from torch import distributed
import edgecaps

groups, destroy = [], distributed.destroy_process_group

def watch_and_destroy():
    groups.append(weakref.ref(distributed.group.WORLD))
    destroy()

distributed.destroy_process_group = watch_and_destroy
edgecaps.train("data.npz", epochs=1, device="cpu")
assert [group() for group in groups] == [None], "the group is still held"
"""


def torchrun(*command):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    done = subprocess.run([*launcher, "--nproc-per-node=2", *command], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.full
def test_two_processes_train_one_model():
    data = save_digits("data.npz", step=5)
    done = torchrun("-m", "edgecaps", "train", data, "--epochs", "4", "--device", "cpu", "--json")
    assert "and 1 more" in done.stderr
    assert edgecaps.evaluate(json.loads(done.stdout)["run"], "digits")["top1"] > 0.8
    assert len(list(Path("runs").iterdir())) == 1


@pytest.mark.full
def test_the_process_group_is_freed_so_that_its_threads_cannot_abort_the_exit():
    save_digits("data.npz")
    Path("script.py").write_text(TRAIN_AND_WATCH_THE_GROUP)
    torchrun("script.py")
    assert len(list(Path("runs").glob("*/model.onnx"))) == 1

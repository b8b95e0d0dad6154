import os
import subprocess
import sys

from tests.helpers import SKY, save_digits

SCRIPT = """
import logging, os, signal, sys
import cv2, torch

def state():
    return (
        dict(os.environ), logging.root.manager.disable, logging.root.handlers[:], cv2.getNumThreads(),
        signal.getsignal(signal.SIGINT), torch.backends.cudnn.deterministic, torch.get_rng_state().tolist(),
    )

import torch._dynamo  # torch sets an environment variable of its own here
logging.disable(logging.DEBUG)
before = state()
import edgecaps
edgecaps.train(sys.argv[1], out="run", epochs=1, device="cpu")
edgecaps.export("run")
edgecaps.export("run", precision="int8", max_drop=100)
for _ in edgecaps.stream("run", source=sys.argv[2], max_frames=3):
    assert state() == before
print([(then, now) for then, now in zip(before, state()) if then != now])
"""


def test_the_library_changes_nothing_global():
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, save_digits("d.npz"), SKY / "ir_drone_040.mp4"], capture_output=True, text=True
    )
    assert done.stdout == "[]\n", done.stderr


def test_onnxruntime_keeps_no_device_id(trained, tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))}
    script = f"import edgecaps; edgecaps.Recognizer({str(trained)!r}, 'onnxruntime')"
    subprocess.run([sys.executable, "-c", script], env=environment | {"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.iterdir())

"""Run with that release on the path: stores, in the current folder, a refitted and a half-trained run."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np

import edgecaps
from edgecaps.data.formats.named import digits
from edgecaps.training.trainer import Trainer

CONFIG = """
source = "film.mp4"
detector = "motion"
threshold = 1

[[lines]]
from = [240, 0]
to = [240, 270]

[[zones]]
box = [0, 0, 480, 270]
count_only = true
"""

assert Path(edgecaps.__file__).is_relative_to(sys.argv[1])
samples = digits("train")[::20]
images, labels = np.array([sample.read() for sample in samples]), [sample.label for sample in samples]
np.savez("groups.npz", images=images, labels=labels, groups=np.arange(len(labels)) % 5)
options = {"epochs": 2, "vlr": "8-12", "preset": "nano", "jitter": 4, "device": "cpu"}
edgecaps.train("groups.npz", out="refitted", **options)

save = Trainer._save
with suppress(KeyboardInterrupt), mock.patch.object(Trainer, "_save", autospec=True) as saving:

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    saving.side_effect = save_and_stop
    edgecaps.train("groups.npz", out="half", **options)

Path("yard.toml").write_text(CONFIG)
Path("top1.json").write_text(json.dumps(edgecaps.evaluate("refitted", "groups.npz")["top1"]))

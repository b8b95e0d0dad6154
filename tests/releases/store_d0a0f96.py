"""Run with an earlier release on the path: stores one of everything in the current folder."""

import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from edgecaps.data.named import digits

import edgecaps
from edgecaps.cli.app import main
from edgecaps.training.trainer import Trainer

RUNS = {
    "routing": "--epochs 3",
    "arcface": "--epochs 1 --head arcface --flip --vlr 9x10",
    "linear": "--epochs 1 --head linear",
    "directcapsnet": "--epochs 1 --preset directcapsnet --head arcface",
    "capsnet": "--epochs 1 --preset capsnet --routing-iterations 2 --batch-size 64",
}
CONFIG = """
model = "routing/model.int8.onnx"
Source = "display.avi"
detector = "Fixed"
box = [[10, 10, 30, 30], "50,10,70,30"]
threshold = "0"
ignore-label = 7
max_frames = 3
events = "events.jsonl"
append = "yes"
serve = 0

[[zones]]
Name = "compteur é"
polygon = [[0, 0], [40, 0], [40, 40], [0, 40]]
reading = true
source = 0
"""


def command(line, output="log"):
    with Path(output).open("w") as file, redirect_stdout(file):
        try:
            main(line.split())
        except SystemExit as stop:
            if stop.code:
                raise


assert Path(edgecaps.__file__).is_relative_to(sys.argv[1])
samples = digits("train")[::10]
images, labels = np.array([sample.read() for sample in samples]), [sample.label for sample in samples]
np.savez("grey.npz", images=images, labels=labels)
np.savez("colour.npz", images=images[::4, :, :, None] // np.uint8([1, 2, 3]), labels=labels[::4])
for name, flags in RUNS.items():
    data = "grey.npz" if name == "routing" else "colour.npz"
    command(f"train {data} --out {name} --device cpu {flags}")
    command(f"eval {name} {data} --json", f"{name}.json")

save = Trainer._save
with suppress(KeyboardInterrupt), mock.patch.object(Trainer, "_save", autospec=True) as saving:

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    saving.side_effect = save_and_stop
    edgecaps.train("grey.npz", out="half", epochs=3, device="cpu")

command("export routing --precision int8 --max-drop 100")
command("eval routing/model.int8.onnx grey.npz --json", "int8.json")
command("calibrate routing grey.npz --out set.npz --count 120")
command("collect --source film.mp4 --out crops --margin 1.3 --json", "crops.json")

# A steady display: on bare background the model's guess flickers, and a reading that flickers never settles.
display = np.zeros((48, 80), np.uint8)
video = cv2.VideoWriter("display.avi", cv2.VideoWriter_fourcc(*"MJPG"), 30, (80, 48))
for left, digit in (10, "0"), (50, "7"):
    display[10:30, left : left + 20] = cv2.resize(images[labels.index(digit)], (20, 20))
for _ in range(5):
    video.write(cv2.cvtColor(display, cv2.COLOR_GRAY2BGR))
video.release()
for encoding in "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252":
    Path(f"{encoding}.toml").write_text(CONFIG, encoding)
command("run --config utf-8.toml")
Path("events.jsonl").rename("released.jsonl")
Path("train.toml").write_text('data = "grey.npz"\nVLR = 10\nepochs = 1\nflip = true\nhead = "Linear"\njson = true')

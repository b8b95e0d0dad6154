import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import edgecaps
from edgecaps.evaluation import statistics
from tests.helpers import digit_images, read_events, save_digits, save_image
from tests.runtime.scenes import sheet


def imported_by(*words):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "edgecaps", *map(str, words)], capture_output=True, text=True
    )
    assert done.returncode == 0
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_imports_nothing_heavy():
    imported = imported_by("--help")
    assert "typer" in imported
    assert not imported & {"torch", "cv2", "onnxruntime", "onnx"}


def test_run_and_quantizing_never_import_torch(run, film):
    assert "torch" not in imported_by("run", run, "--source", film.path, "--max-frames", 20)
    assert "torch" not in imported_by("export", run, "--precision", "int8")


def test_the_public_api():
    assert all(callable(getattr(edgecaps, name)) for name in edgecaps.__all__)


def test_recognizer_takes_files_and_arrays_and_explains_the_rest(trained):
    image = digit_images()[0][700]
    with edgecaps.Recognizer(trained) as recognizer:
        given = [image, np.dstack([image] * 3), save_image(Path("7.png"), image), "7.png"]
        assert [found.label for found in recognizer.predict(given)] == ["7"] * 4
        assert recognizer.predict([]) == []
        with pytest.raises(edgecaps.UserError, match="uint8"):
            recognizer.predict([image / 255])
        with pytest.raises(edgecaps.UserError, match="use predict"):
            recognizer.scores(image[None])


def test_predict(cli, trained):
    save_image(Path("in/[b]7.png"), digit_images()[0][700])
    (row,) = cli.json("predict", trained, "in")
    assert (row["image"], row["label"], 0.5 < row["score"] <= 1) == ("in/[b]7.png", "7", True)
    assert "in/[b]7.png" in cli("predict", trained, "in").out
    assert "does not exist" in cli.error("predict", trained, "missing.png")


def test_without_a_run_the_fix_is_to_train(cli):
    assert "edgecaps train" in cli.error("export")


def test_eval_in_full(cli, trained, arcface):
    known, strangers = save_digits("known.npz", "test", 2, "01234567"), save_digits("strangers.npz", "test", 1, "89")
    command = "eval", arcface, known, "--vs", trained, "--unknown", strangers
    figures = cli.json(*command, "--report", "report.html")
    assert figures["count"] == sum(row["count"] for row in figures["classes"]) == 400
    assert figures["top1_interval"][0] < figures["top1"] <= figures["top5"]
    versus, unknown = figures["vs"], figures["unknown"]
    assert versus["only_this_right"] - versus["only_other_right"] == round(400 * (figures["top1"] - versus["top1"]))
    assert all(row["target"] - 0.02 < row["strangers_accepted"] <= row["target"] for row in unknown["thresholds"])
    assert unknown["strangers_accepted"] < 0.5 < unknown["known_accepted"]
    page = Path("report.html").read_text()
    for part in (
        "Confusion matrix",
        "surest mistakes",
        "impostor",
        "object size",
        "Learning curves",
        "PCA",
        "reconstructions",
    ):
        assert part in page
    assert all(address.startswith("data:") for address in re.findall(r'(?:src|href)="([^"]*)', page))
    assert all(text in cli(*command).out for text in ("Top-1", "McNemar", "for 5% of strangers"))


def test_deforming_is_seeded_and_harder(cli, trained):
    first, again = (cli.json("eval", trained, "digits", "--deform")["top1"] for _ in range(2))
    assert 0.7 < first == again < cli.json("eval", trained, "digits")["top1"]


def test_eval_names_foreign_classes(cli, arcface):
    assert "Left out 200 images" in cli("eval", arcface, "digits").err
    assert "matched by name" in cli.error("eval", arcface, save_digits("other.npz", keep="9"))


def test_statistics_against_values_worked_out_by_hand():
    assert statistics.interval(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    first, second = np.array([1] * 9 + [0] + [1] * 5, bool), np.array([0] * 9 + [1] + [1] * 5, bool)
    assert statistics.mcnemar(first, second)["p_value"] == pytest.approx(2 * 11 / 1024)
    assert statistics.mcnemar(first, first)["p_value"] == 1


def test_collect_sort_and_train(cli, film):
    figures = cli.json("collect", "--source", film.path, "--out", "crops", "--margin", 1.4)
    tracks = sorted(Path("crops/_unsorted").iterdir())
    assert len(tracks) == len(film.actors)
    assert 11 <= figures["side_pixels"]["median"] <= 18
    assert Path(figures["frame"]).exists()
    assert "no labels" in cli.error("train", "crops")
    for number, track in enumerate(tracks):
        Path("crops", "ab"[number % 2]).mkdir(exist_ok=True)
        track.rename(Path("crops", "ab"[number % 2], track.name))
    assert "left out" not in cli("train", "crops", "--epochs", 1, "--out", "run").err
    assert edgecaps.Recognizer("run").info.framing.margin == 1.4
    assert "framed differently" in cli.error("collect", "--source", film.path, "--out", "crops")


def test_collect_sorts_with_a_model_and_its_crops_are_what_it_recognizes(cli, trained, film):
    cli("collect", "--source", film.path, "--out", "crops", "--model", trained, "--threshold", 0)
    assert cli.json("eval", trained, "crops")["top1"] > 0.85


def test_collect_keeps_the_classes_of_photos_and_warns_of_tiny_objects(cli):
    images, _ = digit_images()
    for label, index in ("one", 101), ("seven", 701):
        save_image(Path("photos", label, "a.jpg"), sheet([images[index]], [30])[0])
    assert "Nothing moves" in cli.error("collect", "--source", "photos", "--out", "crops")
    cli("collect", "--source", "photos", "--out", "crops", "--detector", "glyphs")
    assert sorted(file.parent.name for file in Path("crops").rglob("*.png")) == ["one", "seven"]
    assert (
        "too small" in cli("collect", "--source", "photos", "--out", "t", "--detector", "fixed", "--box", "0,0,5,5").err
    )


def test_collect_cuts_faces_from_photos(cli, real_data):
    for number, face in enumerate(np.load(real_data / "orl_train.npz")["images"][:4]):
        save_image(Path(f"photos/p/{number}.png"), np.pad(face, 150 * number))
    yunet = real_data / "face_detection_yunet_2023mar.onnx"
    figures = cli.json(
        "collect", "--source", "photos", "--out", "crops", "--detector", "face", "--detector-model", yunet
    )
    assert figures["crops"] == 4
    assert 80 < figures["side_pixels"]["median"] < 130


CONFIG = """
model = '{model}'
source = "sheet.png"
detector =\xa0"Glyphs"
threshold = 0
max-frames = 1
events = "from-config"

[[zones]]
name = "meter"
polygon = [[0, 0], [200, 0], [200, 90], [0, 90]]
reading = true
"""


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_config_sets_flags_and_flags_win(cli, trained, encoding, newline):
    save_image(Path("sheet.png"), sheet(digit_images()[0][[401, 1, 701]], [24] * 3)[0])
    Path("c.toml").write_text(CONFIG.format(model=trained), encoding, newline=newline)
    cli("run", "--config", "c.toml")
    cli("run", "--threshold", 1, "--config", "c.toml", "--events", "from-flag")
    assert [read_events(name)[0]["readings"]["meter"] for name in ("from-config", "from-flag")] == ["407", None]


def test_a_training_config(cli):
    Path("c.toml").write_text(f'data = "{save_digits("d.npz")}"\nvlr = 10\nepochs = 9\nflip = true\nbatch_size = 50')
    cli("train", "--config", "c.toml", "--epochs", 1, "--no-flip", "--out", "run")
    settings = json.loads(Path("run/run.json").read_text())["settings"]
    assert [settings[key] for key in ("vlr", "epochs", "flip", "batch_size")] == ["10x10", 1, False, 50]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("treshold = 0.5", "Did you mean threshold?"),
        ("threshold = 7", "threshold in c.toml"),
        ('detector = "haar"', "'motion'"),
        ("max_frames = [1]", "one value"),
        ("source = yard.mp4", "line 1"),
        ("[[zones]]\nbox = [1, 2, 3, 4]\nreadng = true", "Did you mean reading?"),
        ("[[zones]]\npolygon = [[1, 2]]", "three or more"),
        ("[zones]\nname = 'a'", "[[zones]]"),
        ("box = [1, 2, 3, 4]", "box = [["),
    ],
)
def test_a_wrong_config_names_the_fix(cli, text, cause):
    Path("c.toml").write_text(text)
    assert cause in cli.error("run", "--config", "c.toml")


def test_the_example_config_works(cli, trained, film):
    example = Path(__file__).parents[2] / "runtime/deploy/edgecaps.toml"
    assert cli.json("run", trained, "--config", example, "--source", film.path, "--serve", 0)["frames"] == 130

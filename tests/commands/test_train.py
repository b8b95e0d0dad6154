import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import edgecaps
from edgecaps.data.decode import crop_set
from edgecaps.data.formats.named import NAMED, digits
from edgecaps.data.load import load_data
from edgecaps.run_folder.search import claimed, new_run
from edgecaps_export.builder import BuildOptions, build_engine
from edgecaps_export.convert import Recipe, convert
from edgecaps_export.graphs import load_graph, on_cpu, shape_of
from tests.helpers import digit_images, save_digits, save_image


def weights(folder):
    return Path(folder, "weights.safetensors").read_bytes()


def test_a_run_is_never_overwritten_silently(cli, run):
    before = weights(run)
    for name in "model.int8.onnx", "notes.txt":
        (run / name).write_text("old")
    assert "--overwrite" in cli.error("train", "--out", run)
    assert "does not exist" in cli.error("train", "missing", "--out", run, "--overwrite")
    assert weights(run) == before
    cli("train", save_digits("data.npz"), "--epochs", 1, "--out", run, "--overwrite")
    assert weights(run) != before
    assert (run / "notes.txt").exists()
    assert not (run / "model.int8.onnx").exists()


def test_the_old_run_stays_until_the_one_that_replaces_it_is_whole(cli, run, monkeypatch):
    def interrupt(trainer):
        raise KeyboardInterrupt

    before = {file.name: file.read_bytes() for file in run.iterdir()}
    command = "train", save_digits("data.npz"), "--epochs", 1, "--out", run, "--overwrite"
    assert "diverged" in cli.error(*command, "--learning-rate", 2e9)
    with monkeypatch.context() as patch:
        patch.setattr("edgecaps.training.trainer.Trainer.refitted", interrupt)
        assert "--resume" in cli.error(*command)
    assert {file.name: file.read_bytes() for file in run.iterdir() if file.is_file()} == before
    assert "Resuming after epoch 1" in cli("train", "--resume", "--out", run).err
    assert {file.name for file in run.iterdir()} == before.keys()
    assert weights(run) != before["weights.safetensors"]


def test_a_run_works_after_it_is_moved_and_its_data_is_gone(cli):
    folder = cli.json("train", save_digits("data.npz"), "--epochs", 2)["run"]
    assert "newest run" in cli("export").err
    Path("data.npz").unlink()
    shutil.move(folder, "moved")
    assert cli.json("export", "moved", "--precision", "int8", "--max-drop", 20)["held_out"] == 20


@pytest.mark.parametrize(("count", "classes"), [(33, 3), (5, 2), (4, 4), (3, 3)])
def test_tiny_data_sets_train_and_say_that_they_cannot_be_validated(cli, count, classes):
    np.savez("data.npz", images=digit_images(step=25)[0][:count], labels=np.arange(count) % classes)
    outcome = cli("train", "data.npz", "--epochs", 2, "--batch-size", 32 if count > 3 else 2, "--json")
    assert "too few images to validate" in outcome.err
    assert 0 < json.loads(outcome.out)["threshold"] < 1


def test_images_of_mixed_sizes_and_awkward_names_are_all_used(cli):
    rng = np.random.default_rng(0)
    for label in "猫", "<b>a&b":
        for number, size in enumerate([(3, 3), (8, 8), (40, 25), (17, 60)]):
            save_image(Path("photos", label, f"é {number}.png"), rng.integers(0, 255, (*size, 3), np.uint8))
    assert "8 images of 2 classes" in cli("train", "photos", "--epochs", 1, "--out", "run").err
    figures = cli.json("eval", "run", "photos", "--report", "report.html")
    page = Path("report.html").read_text()
    assert [row["label"] for row in figures["classes"]] == ["<b>a&b", "猫"]
    assert "&lt;b&gt;a&amp;b" in page
    assert "<b>a&b" not in page
    assert edgecaps.Recognizer("run").info.framing.aspect is None


@pytest.mark.parametrize(
    "flags",
    [
        "--head linear --vlr 8-16 --preset nano",
        "--head arcface --vlr 20",
        "--vlr 9x10 --hr 30x36 --routing-iterations 1 --flip --recolor",
        "--preset directcapsnet",
        "--preset directcapsnet --hr 100 --vlr 16 --head arcface",
        "--preset capsnet --inputs hr",
    ],
)
@pytest.mark.full
def test_every_head_and_preset_keeps_its_scores_in_each_precision_and_builds(cli, film, flags):
    """One epoch leaves classes nearly tied, so the scores themselves are compared and not the best class."""
    pytest.importorskip("tensorrt_rtx")
    cli("train", save_digits("data.npz", step=100), "--epochs", 1, "--out", "run", *flags.split())
    original = load_graph(Path("run/model.onnx"))
    crops = crop_set(load_data("run/calibration.npz", "train"), shape_of(original), 16)
    expected = on_cpu(original).scores(crops.crops)
    for precision, share in ("fp16", 0.02), ("int8", 0.25):
        model = convert(original, Recipe(precision, crops, "minmax"))
        assert np.abs(on_cpu(model).scores(crops.crops) - expected).mean() < share * expected.std()
        Path("m.onnx").write_bytes(model.SerializeToString())
        assert build_engine(Path("m.onnx"), Path("m.engine"), BuildOptions()).builder == "TensorRT-RTX"
    assert cli.json("run", "m.onnx", "--source", film.path, "--max-frames", 20)["tracks"] > 0


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--vlr 8x", "not a size"),
        ("--vlr 16-8", "smaller size first"),
        ("--vlr 16 --hr 8", "smaller than"),
        ("--epochs 0", "--epochs"),
        ("--device cuda:99", "cuda:99"),
        ("--device tpu", "cpu, cuda"),
        ("--learning-rate nan", "--learning-rate"),
        ("--out /dev/null/run", "Cannot write"),
    ],
)
def test_wrong_flags_are_named(cli, flags, cause):
    assert cause in cli.error("train", *flags.split())
    assert not list(Path().glob("runs/*"))


def test_one_class_is_refused(cli):
    assert "only the class 3" in cli.error("train", save_digits("data.npz", keep="3"))


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs torch with a CUDA GPU")
@pytest.mark.parametrize("head", ["routing", "arcface"])
def test_training_on_cuda(head):
    trained = edgecaps.train("digits", out="run", epochs=4, head=head, device="cuda")
    assert edgecaps.evaluate(trained.model, "digits", backend="onnxruntime")["top1"] > 0.95


def test_a_colour_model_tells_classes_that_differ_only_in_hue_in_every_precision(cli):
    pytest.importorskip("tensorrt_rtx")
    images = digit_images(step=3)[0][:, :, :, None]
    labels = np.arange(len(images)) % 2
    np.savez("hues.npz", images=images * np.uint8([[1, 0, 0], [0, 0, 1]])[labels, None, None], labels=labels)
    cli("train", "hues.npz", "--epochs", 5, "--out", "run")
    for precision in "fp32", "fp16", "int8":
        assert cli.json("export", "run", "--precision", precision, "--trt")["gate"][-1]["top1"] > 0.95


def test_trainings_that_begin_in_the_same_second_get_folders_of_their_own():
    first, second = new_run("digits"), new_run("digits")
    assert len({claimed(run).path for run in (first, second, first)}) == 3


def test_a_run_may_be_named_as_its_data_is(cli, monkeypatch):
    monkeypatch.setitem(NAMED, "digits", lambda purpose: digits(purpose)[::40])
    for flags in [], ["--overwrite"]:
        assert cli.json("train", "digits", "--out", "digits", "--epochs", 1, *flags)["run"] == "digits"
    assert cli.json("eval", "digits", "digits")["count"] == 25


def test_thousands_of_classes_are_sent_to_the_arcface_head(cli):
    np.savez("many.npz", images=np.zeros((5000, 8, 8), np.uint8), labels=np.arange(5000))
    assert "--head arcface" in cli.error("train", "many.npz")


def test_a_group_that_was_held_out_is_learnt_at_last_but_validation_is_from_before(cli):
    images, labels = digit_images("train", step=8)
    groups = np.arange(len(labels)) % 3
    images[groups == 2] = images[groups == 2][:, ::-1]  # one device is mounted upside down
    np.savez("d.npz", images=images, labels=labels, groups=groups)
    flags = "d.npz", "--epochs", 16, "--batch-size", 64, "--vlr", 8, "--preset", "nano"
    plain, refitted = cli.json("train", *flags, "--no-refit", "--out", "a"), cli.json("train", *flags, "--out", "b")
    assert refitted["val_top1"] == plain["val_top1"] < 0.6
    assert cli.json("eval", "b", "d.npz")["top1"] > cli.json("eval", "a", "d.npz")["top1"] + 0.05
    assert refitted["threshold"] != plain["threshold"]
    assert cli.json("export", "a", "--precision", "fp16")["gate"][0]["top1"] < 0.6
    exported = cli.json("export", "b", "--precision", "fp16")
    assert (exported["held_out"], exported["gate"][0]["top1"]) == (0, None)
    assert "crops that it was trained on" in cli("export", "b", "--precision", "fp16").out

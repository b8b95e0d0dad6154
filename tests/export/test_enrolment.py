import numpy as np
import pytest

import edgecaps
from edgecaps_runtime.imaging.images import shrink
from tests.helpers import digit_images, save_digits


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_newcomers_are_recognized_and_the_others_scores_stay(cli, arcface, precision):
    model = edgecaps.export(arcface, precision=precision, out="base.onnx").model
    classes = cli.json("enroll", model, save_digits("new.npz", step=40, keep="89"), "--out", "more.onnx")["classes"]
    assert classes == list("0123456789")
    before, after = edgecaps.Recognizer(model, "onnxruntime"), edgecaps.Recognizer("more.onnx", "onnxruntime")
    crops = np.array([shrink(image, before.crop_shape) for image in digit_images(step=10)[0]])
    np.testing.assert_allclose(after.scores(crops)[:, :8], before.scores(crops), atol=1e-6)
    assert cli.json("eval", "more.onnx", save_digits("test.npz", "test", 1, "89"))["top1"] > 0.6


def test_removing_and_replacing(cli, arcface):
    ones = save_digits("ones.npz", keep="1")
    assert "already knows 1" in cli.error("enroll", arcface, ones, "--out", "a.onnx")
    assert "no class x" in cli.error("enroll", arcface, "--remove", "x", "--out", "a.onnx")
    assert "run's own" in cli.error("enroll", arcface, "--remove", "1", "--out", arcface / "model.onnx")
    assert edgecaps.enroll(arcface, remove=["1", "2"], out="a.onnx") == tuple("034567")
    assert edgecaps.enroll("a.onnx", ones, name="猫", out="a.onnx")[-1] == "猫"
    assert edgecaps.Recognizer("a.onnx").predict([digit_images()[0][150]])[0].label == "猫"


def test_other_heads_get_a_clear_message(cli, trained):
    assert "--head arcface" in cli.error("enroll", trained, "digits", "--out", "a.onnx")


def test_export_does_not_overwrite_an_enrolled_model(cli, arcface):
    cli("enroll", arcface, save_digits("d.npz", keep="8"), "--out", "people.onnx")
    assert "would be lost: 8" in cli.error("export", arcface, "--out", "people.onnx")

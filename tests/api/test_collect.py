from pathlib import Path

import numpy as np

import edgecaps
from tests.helpers import digit_images, save_image
from tests.runtime.scenes import sheet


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

from pathlib import Path

import numpy as np

import edgecaps
from tests.helpers import ROOT, digit_images, save_image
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


def test_class_folders_of_videos_give_their_tracks(cli, film):
    for name in "bird/a.mp4", "drone/day 1/a.mp4":
        Path("videos", name).parent.mkdir(parents=True)
        Path("videos", name).symlink_to(film.path)
    cli("collect", "--source", "videos", "--out", "crops")
    assert [len(list(Path("crops", name).iterdir())) for name in ("bird", "drone")] == [len(film.actors)] * 2
    Path("empty/bird").mkdir(parents=True)
    assert "no photos or videos" in cli.error("collect", "--source", "empty", "--out", "crops")


def test_a_failed_collect_blocks_no_retry_and_the_shipped_config_is_taken(cli, trained, film):
    cli.error("collect", "--source", "missing.mp4", "--out", "crops", "--margin", 2)
    config = ROOT / "runtime/deploy/edgecaps.toml"
    assert cli.json("collect", "--config", config, "--model", trained, "--source", film.path, "--out", "crops")["crops"]


def test_a_detector_model_that_is_not_used_is_named(cli, film):
    command = "collect", "--source", film.path, "--out", "c", "--detector-model", "a.onnx", "--max-frames", 1
    assert "--detector yolo" in cli.error(*command)
    assert "--detector-model is not used by --detector motion" in cli(*command, "--detector", "motion").err

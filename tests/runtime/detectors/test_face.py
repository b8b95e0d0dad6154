import numpy as np

from edgecaps.live.detectors import build_detector
from edgecaps.live.models import Models
from edgecaps.options.cameras import CameraTable
from tests.helpers import read_events
from tests.runtime.scenes import picture, play

YUNET = "face_detection_yunet_2023mar.onnx"


def test_a_face_is_followed_as_one_track(cli, trained, real_data):
    face = "--detector", "face", "--detector-model", real_data / YUNET
    cli("run", trained, "--source", real_data / "videos/asl_book.mkv", *face, "--events", "events.jsonl")
    tracks = [[found["track"] for found in event["objects"]] for event in read_events("events.jsonl")]
    assert tracks[10:] == [[1]] * (len(tracks) - 10)


def test_tiny_still_faces_are_found_by_the_sweep(real_data):
    import cv2

    image = picture()
    for number, face in enumerate(np.load(real_data / "lfw20_train.npz")["images"][:6]):
        image[30 + 30 * number :, 20 + 50 * number :][:16, :16] = cv2.resize(
            face, (16, 16), interpolation=cv2.INTER_AREA
        )[..., None]
    options = CameraTable(source="", detector="face", detector_model=real_data / YUNET)
    assert len(play([image] * 50, lambda: build_detector(options, Models()))[-1].objects) >= 5

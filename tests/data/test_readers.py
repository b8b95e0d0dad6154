import csv
import functools
import gzip
import hashlib
import json
import struct
import threading
import zipfile
from collections import Counter
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from edgecaps import UserError
from edgecaps.data import named, storage
from edgecaps.data.dataset import Sample
from edgecaps.data.decode import crop_set
from edgecaps.data.load import load_data
from edgecaps.data.splits import validation_mask
from edgecaps.data.survey import survey
from edgecaps_runtime.arrays import Shape
from tests.helpers import digit_images, save_image

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 6, 5, 3), np.uint8)


def labels(data, purpose="train", **options):
    return [sample.label for sample in load_data(data, purpose, **options).samples]


def pixels(data, **options):
    return np.array([sample.read() for sample in load_data(data, "train", **options).samples])


def make(*names):
    for name in names:
        save_image(Path(name))


def test_junk_is_ignored_and_classes_sort_naturally():
    make(
        *(f"d/{name}/a.png" for name in ("10", "2", "B", "a", ".ipynb_checkpoints", "__MACOSX", "2/.ipynb_checkpoints"))
    )
    for junk in ".DS_Store", "2/._a.jpg", "2/Thumbs.db":
        Path("d", junk).write_text("junk")
    assert labels("d") == ["2", "10", "a", "B"]


def test_split_folders_are_splits_not_classes():
    make("d/train/a/1.png", "d/train/b/1.png", "d/Val/a/1.png", "d/test/b/1.png", "d/extra/c/1.png")
    make("vehicles/train/1.png", "vehicles/van/1.png")
    assert labels("vehicles") == ["train", "van"]
    assert [labels("d", purpose) for purpose in ("train", "val", "test")] == [["a", "b"], ["a"], ["b"]]


def test_classes_are_matched_by_name_and_damaged_files_are_named(cli, trained):
    for number, (image, label) in enumerate(zip(*digit_images(step=20), strict=True)):
        if label in "379":
            save_image(Path("d", label, f"{number}.png"), image)
    Path("d/3/empty.png").touch()
    Path("d/7/cut.jpg").write_bytes(save_image(Path("whole.jpg")).read_bytes()[:-40])
    outcome = cli("eval", trained, "d", "--json")
    assert json.loads(outcome.out)["count"] == 15
    assert json.loads(outcome.out)["top1"] > 0.8
    assert all(text in outcome.err for text in ("empty.png", "cut.jpg", "Skipped 2 of the 17"))


def test_folders_without_classes_name_the_cause():
    Path("d").mkdir()
    with pytest.raises(UserError, match="holds no images"):
        labels("d")
    make("d/1.png")
    with pytest.raises(UserError, match="no labels"):
        labels("d")
    assert labels("d", labelled=False) == [None]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("path,label\nim/é 1.png,7\nim/2.png,a b\n", "utf-8"),
        ("im/é 1.png,7\nim/2.png,a b\0", "utf-8"),
        ("My labels;;\r\n\r\nClass;Notes;File\r\n7,0;x, y;im\\é 1.png\r\n;;\r\na b ;;im\\2.png\r\n", "utf-8-sig"),
        ('"FILENAME"\t"LABEL"\r"im/é 1.png"\t"7"\r"im/2.png"\t"a b"\r', "utf-16"),
        ("sep=;\n;path;label\n0;im/é 1.png;7.0\n1;im/2.png;a b\nTotal: 2\n", "cp1252"),
    ],
)
def test_a_csv_as_people_save_it(text, encoding):
    make("d/im/é 1.png", "d/im/2.png")
    Path("d/labels.csv").write_bytes(text.encode(encoding))
    assert labels("d/labels.csv") == ["7", "a b"]
    assert len(pixels("d/labels.csv")) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,label\na.png,x\nb.png,\n", "Line 3 .* no label"),
        ("a.png,x,y\n", "which column"),
        ("path,label\na.png,x\nb.png,x,y\n", "Line 3 .* more cells"),
        ("one,two\n", "No row"),
        ("path,label,split\na.png,x,later\n", "split 'later'"),
    ],
)
def test_an_unclear_csv_is_refused(text, cause):
    Path("labels.csv").write_text(text)
    with pytest.raises(UserError, match=cause):
        labels("labels.csv")


@given(
    st.lists(st.from_regex(r'[a-d猫][a-d猫,;"| <&]{0,6}[a-d]', fullmatch=True), min_size=1), st.sampled_from(",;\t|")
)
def test_any_labels_survive_a_csv(tmp_path_factory, names, delimiter):
    path = tmp_path_factory.getbasetemp() / "labels.csv"
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [("path", "label"), *((f"{n}.png", x) for n, x in enumerate(names))]
        )
    assert labels(path) == names


@pytest.mark.parametrize(
    "arrays",
    [
        {"images": IMAGES / 255, "labels": ["b", "a", "b"]},
        {"images": IMAGES.transpose(0, 3, 1, 2), "labels": [1, 0, 1], "classes": ["a", "b"]},
        {"images": np.asfortranarray(IMAGES), "labels": [2, 1, 2], "classes": [b"a", b"b"]},
        {"images": IMAGES.astype(np.uint16) * 257, "labels": [[0, 1], [1, 0], [0, 1]], "classes": ["a", "b"]},
        {"images": IMAGES.astype(np.float32), "labels": [[1.0], [0.0], [1.0]], "classes": ["a", "b"]},
    ],
)
def test_an_npz_in_any_usual_form(arrays):
    np.savez_compressed("d.npz", **arrays)
    assert labels("d.npz") == ["b", "a", "b"]
    assert np.array_equal(pixels("d.npz"), IMAGES)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"images": IMAGES, "labels": [0, 1]}, "3 images and 2 labels"),
        ({"images": IMAGES / 128 - 1, "labels": [0, 1, 0]}, "run from"),
        ({"images": IMAGES[:, :3], "labels": [0, 1, 0]}, "unclear"),
        ({"images": IMAGES, "labels": np.array([0, 1, None])}, "unpickles nothing"),
        ({"images": IMAGES, "labels": [0, 5, 1], "classes": ["a", "b"]}, "names 2 classes"),
        ({"x": IMAGES}, "holds x"),
        ({"images": IMAGES, "format": 99}, "format 99"),
    ],
)
def test_an_unclear_npz_is_refused(arrays, cause):
    np.savez("d.npz", **arrays)
    with pytest.raises(UserError, match=cause):
        labels("d.npz")


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.astype(np.uint8).tobytes()


def test_a_header_that_claims_too_much_is_refused():
    Path("d-images-idx3-ubyte").write_bytes(struct.pack(">HBB3I", 0, 8, 3, 2**31, 28, 28))
    with zipfile.ZipFile("d.npz", "w") as archive, archive.open("images.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "|u1", "fortran_order": False, "shape": (2**31, 9, 9)})
    for name in "d-images-idx3-ubyte", "d.npz":
        with pytest.raises(UserError, match="more than the file holds"):
            labels(name)


def test_data_larger_than_memory_goes_to_disk(monkeypatch):
    monkeypatch.setattr(storage, "IN_MEMORY_BYTES", 100)
    np.savez_compressed("d.npz", images=IMAGES, labels=[0, 1, 0])
    crops = crop_set(load_data("d.npz", "train"), Shape(3, 6, 5)).crops
    assert isinstance(crops, np.memmap)
    assert np.array_equal(crops, IMAGES)


def test_named_sets_are_downloaded_once_against_their_checksums(monkeypatch):
    savemat("test_32x32.mat", {"X": IMAGES.transpose(1, 2, 3, 0), "y": [[10], [1], [9]]})
    Path("train-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(IMAGES[..., 0])))
    Path("train-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(np.array([4, 0, 2]))))
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=".")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for site in "SVHN_SITE", "MNIST_SITE":
            monkeypatch.setattr(named, site, f"http://127.0.0.1:{server.server_port}/")
        with pytest.raises(UserError, match="checksum"):
            labels("svhn", "test")
        with pytest.raises(UserError, match="save it as"):
            labels("svhn", "train")
        for file in Path().iterdir():
            monkeypatch.setitem(named.CHECKSUMS, file.name, f"md5:{hashlib.md5(file.read_bytes()).hexdigest()}")
        assert labels("svhn", "test") == ["0", "1", "9"]
        assert labels("mnist") == ["4", "0", "2"]
        server.shutdown()
    assert np.array_equal(pixels("mnist"), IMAGES[..., 0])


@pytest.mark.parametrize("data", ["d", "d/data.yaml", "d/annotations/instances_train.json"])
def test_boxes_are_cut_with_a_background_class_on_request(data):
    picture = np.zeros((50, 100, 3), np.uint8)
    picture[10:20, 30:50] = 200
    save_image(Path("d/images/train/a.png"), picture)
    coco = {
        "images": [{"id": 1, "file_name": "a.png", "width": 100, "height": 50}],
        "annotations": [{"image_id": 1, "category_id": 7, "bbox": [30, 10, 20, 10]}],
        "categories": [{"id": 7, "name": "no"}],
    }
    for name, text in {
        "labels/train/a.txt": "1 0.4 0.3 0.2 0.2\r\n\r\n",
        "data.yaml": "path: /elsewhere\ntrain: images/train\nval:\nnames: [yes, no]\n",
        "annotations/instances_train.json": json.dumps(coco),
    }.items():
        Path("d", name).parent.mkdir(parents=True, exist_ok=True)
        Path("d", name).write_text(text)
    assert labels(data) == ["no"]
    assert labels(data, background="none") == ["no", "none"]
    crops = pixels(data, background="none")
    assert crops.shape == (2, 10, 20, 3)
    assert (crops[0].min(), crops[1].max()) == (200, 0)


def test_a_wrong_yolo_line_is_named():
    make("d/images/a.png")
    Path("d/labels").mkdir()
    Path("d/labels/a.txt").write_text("0 0.5 0.5 0.1 0.1\n0 40 30 10 10\n")
    with pytest.raises(UserError, match=r"Line 2 of .*a\.txt"):
        labels("d")


@given(st.lists(st.tuples(st.sampled_from("abc"), st.none() | st.sampled_from("pqrstuvwxyz")), min_size=1, max_size=90))
def test_a_split_keeps_groups_whole_and_every_class_in_training(members):
    held = validation_mask([Sample(None, "", label, group) for label, group in members])
    sides = [[member for member, is_held in zip(members, held, strict=True) if is_held == side] for side in (0, 1)]
    assert {group for _, group in sides[0]} & {group for _, group in sides[1]} <= {None}
    assert {label for label, _ in sides[0]} == {label for label, _ in members}


def test_a_tenth_of_each_class_is_held_out():
    samples = load_data("digits", "train").samples
    assert set(
        Counter(s.label for s, held in zip(samples, validation_mask(samples), strict=True) if held).values()
    ) == {40}


def test_the_survey_finds_the_framing_and_the_polarity():
    images, names = digit_images()
    found = survey(load_data("digits", "test"))
    assert (found.size, found.channels, found.framing.background, found.either_polarity) == ((20, 20), 1, "dark", False)
    assert 1.25 < found.framing.margin < 1.5
    images[::2] = 255 - images[::2]
    np.savez("mixed.npz", images=images, labels=names)
    assert survey(load_data("mixed.npz", "train")).either_polarity

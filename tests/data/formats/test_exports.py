"""What labelling tools export, as it is downloaded. Each set has one picture with a light box of the class `van`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps import UserError
from edgecaps.data.load import find_pictures, load_data
from tests.data.loading import labels
from tests.helpers import save_image

ROW = "1 0.4 0.3 0.2 0.2"  # 30, 10, 50, 20 of 100x50
NAMES = "names: [bus, van]\n"
VOC = """<?xml version="1.0" encoding="utf-8"?><annotation><filename>{}</filename>
<size><width>{}</width><height>50</height></size><object><name>van</name>
<part><name>wheel</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>5</xmax><ymax>5</ymax></bndbox></part>
<bndbox><xmin>31</xmin><ymin>11.0</ymin><xmax>50</xmax><ymax>20</ymax></bndbox></object></annotation>"""
PERCENT = {"x": 30, "y": 20, "width": 20, "height": 20, "rotation": 0, "rectanglelabels": ["van"]}
UPLOAD = "/data/upload/3/0a1b2c3d-a.png"


def coco(file="a.png", name="van", kind=int, **note):
    images = [{"id": 1, "file_name": file, "width": kind(100), "height": kind(50)}]
    note = {
        "image_id": kind(1),
        "category_id": kind(7),
        "bbox": list(map(kind, (30, 10, 20, 10))),
        "iscrowd": kind(0),
    } | note
    return json.dumps({"images": images, "annotations": [note], "categories": [{"id": 7, "name": name}]})


def cvat(shape):
    return f'<annotations><image name="a.png" subset="Train" width="100" height="50">{shape}</image></annotations>'


def yolo(row, description=NAMES):
    return {"images/train/a.png": None, "labels/train/a.txt": row, "data.yaml": f"{description}train: images/train"}


def table(text):
    return {"a.png": None, "_annotations.csv": text}


EXPORTS = {
    "Ultralytics pose": yolo(f"{ROW} 0.35 0.25 2 0.45 0.35 1", f"{NAMES}kpt_shape: [2, 3]\n"),
    "Ultralytics pose in 2D": yolo(f"{ROW} 0.35 0.25 0.45 0.35", f"{NAMES}kpt_shape: [2, 2]\n"),
    "pose, undeclared": yolo(f"{ROW} 0.35 0.25 2 0.45 0.35 1"),
    "oriented, with an id": yolo("1 0.3 0.2 0.5 0.2 0.5 0.4 0.3 0.4 1"),
    "oriented, with a score and an id": yolo("1 0.3 0.2 0.5 0.2 0.5 0.4 0.3 0.4 0.9 12"),
    "a score and an id": yolo(f"{ROW} 0.9 1"),
    "outline": yolo("1 0.3 0.2 0.5 0.2 0.4 0.4"),
    "another machine's paths": yolo(ROW) | {"data.yaml": f"{NAMES}train: C:\\Users\\me\\set\\images\\train"},
    "CVAT Ultralytics": yolo(ROW)
    | {"data.yaml": f"{NAMES}path: .\ntrain: train.txt", "train.txt": "data/images/train/a.png"},
    "CVAT YOLO 1.1": {
        "obj.data": "classes = 2\ntrain = data/train.txt\nnames = data/obj.names\nbackup = backup/",
        "obj.names": "bus\nvan\n",
        "train.txt": "data/obj_train_data/a.png",
        "obj_train_data/a.png": None,
        "obj_train_data/a.txt": ROW,
    },
    "CVAT COCO": {"images/default/a.png": None, "annotations/instances_default.json": coco()},
    "CVAT VOC": {
        "JPEGImages/a.png": None,
        "Annotations/a.xml": VOC.format("a.png", 100),
        "ImageSets/Main/default.txt": "a",
    },
    "VOCdevkit": {"kit/VOC2012/JPEGImages/a.png": None, "kit/VOC2012/Annotations/a.xml": VOC.format("a.png", 100)},
    "CVAT box": {
        "images/Train/a.png": None,
        "annotations.xml": cvat('<box label="van" xtl="30" ytl="10" xbr="50" ybr="20"/>'),
    },
    "CVAT turned box": {
        "images/a.png": None,
        "annotations.xml": cvat('<box label="van" xtl="35" ytl="5" xbr="45" ybr="25" rotation="90"/>'),
    },
    "CVAT polygon": {
        "images/a.png": None,
        "annotations.xml": cvat('<polygon label="van" points="30,10;50,10;40,20"/>'),
    },
    "Roboflow YOLO": {
        "data.yaml": f"train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnc: 2\n{NAMES}",
        "train/images/a.png": None,
        "train/labels/a.txt": ROW,
    },
    "Roboflow Darknet": {"train/a.png": None, "train/a.txt": ROW, "train/_darknet.labels": "bus\nvan"},
    "Roboflow COCO": {"README.roboflow.txt": "a.png", "train/a.png": None, "train/_annotations.coco.json": coco()},
    "Roboflow VOC": {"train/a.png": None, "train/a.xml": VOC.format("before it was renamed.png", 0)},
    "Roboflow TensorFlow": {
        "train/a.png": None,
        "train/_annotations.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\na.png,100,50,van,30,10,50,20",
    },
    "Roboflow RetinaNet": table("a.png,30,10,50,20,van"),
    "Roboflow Create ML": {
        "a.png": None,
        "_annotations.createml.json": json.dumps(
            [
                {
                    "image": "a.png",
                    "annotations": [{"label": "van", "coordinates": {"x": 40, "y": 15, "width": 20, "height": 10}}],
                }
            ]
        ),
    },
    "Label Studio YOLO": {"images/a.png": None, "labels/a.txt": ROW, "classes.txt": "bus\nvan", "notes.json": "{}"},
    "Label Studio COCO": {"images/0a1b2c3d-a.png": None, "result.json": coco(f"../../label-studio/media{UPLOAD}")},
    "Label Studio JSON": {
        "images/a.png": None,
        "project-3.json": json.dumps([{"data": {"image": UPLOAD}, "annotations": [{"result": [{"value": PERCENT}]}]}]),
    },
    "Label Studio JSON-MIN": {
        "a.png": None,
        "project-3.json": json.dumps([{"image": UPLOAD, "id": 4, "label": [PERCENT]}]),
    },
    "Label Studio CSV": table(f'id,image,label\n4,{UPLOAD},"{json.dumps([PERCENT]).replace(chr(34), chr(34) * 2)}"'),
    "COCO with numbers as text": {"a.png": None, "annotations.json": coco(kind=str)},
    "COCO outlines": {"a.png": None, "annotations.json": coco(bbox=[], segmentation=[[30, 10, 50, 10, 40, 20]])},
    "COCO splits": {
        "train2017/a.png": None,
        "annotations/instances_train2017.json": coco(),
        "annotations/instances_val2017.json": "",
    },
    "x, y, w, h": table("Image;Label;X;Y;W;H\na.png;van;30,0;10;20;10"),
    "makesense": table(
        "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width\nvan,30,10,20,10,a.png,100"
    ),
    "centres, in fractions": table("file,class,x_center,y_center,width,height\na.png,van,0.4,0.3,0.2,0.2"),
    "x0 to y1": table("file,class,x0,y0,x1,y1\na.png,van,30,10,50,20"),
    "GTSRB": table("Width,Height,Roi.X1,Roi.Y1,Roi.X2,Roi.Y2,ClassId,Path\n100,50,30,10,50,20,van,a.png"),
    "Open Images' order": table("path,XMin,XMax,YMin,YMax,LabelName\na.png,0.3,0.5,0.2,0.4,van"),
}


def write(files, top="set"):
    picture = np.zeros((50, 100, 3), np.uint8)
    picture[10:20, 30:50] = 200
    for name, text in files.items():
        (path := Path(top, name)).parent.mkdir(parents=True, exist_ok=True)
        save_image(path, picture) if text is None else path.write_text(text)
    return top


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_read_as_a_folder_and_as_a_zip(name):
    write(EXPORTS[name])
    for data in "set", shutil.make_archive("contents", "zip", "set"), shutil.make_archive("folder", "zip", ".", "set"):
        (sample,) = load_data(data, "train").samples
        assert (sample.label, sample.read().shape, sample.read().min()) == ("van", (10, 20, 3), 200)
        assert len(find_pictures(Path(data), "train")) == 1


def test_a_yolo_set_with_no_names_has_numbers():
    assert labels(write(yolo(ROW, "nc: 2\n"))) == ["1"]


def test_vocs_lists_are_its_splits():
    files = {f"JPEGImages/{name}.png": None for name in "abc"} | {
        f"Annotations/{n}.xml": VOC.format("", 100) for n in "abc"
    }
    write(files | {"ImageSets/Main/train.txt": "a\nb\n", "ImageSets/Main/val.txt": "c\n"})
    assert [len(labels("set", purpose)) for purpose in ("train", "val", "test")] == [2, 1, 1]


def test_roboflows_one_hot_classes():
    text = "filename, group, person\na.png, 0, 1\nb.png, 1, 0\n"
    write(
        {
            f"{split}/{name}": text if "csv" in name else None
            for split in ("train", "test")
            for name in ("a.png", "b.png", "_classes.csv")
        }
    )
    assert labels("set") == labels("set", "test") == labels("set/test/_classes.csv") == ["person", "group"]
    assert labels("set", "val") == []


def test_a_missing_image_is_not_taken_from_another_folder():
    write({"cats/2.png": None, "dogs/1.png": None, "labels.csv": "/home/me/cats/1.png,cat\n/home/me/cats/2.png,cat"})
    names = [sample.name for sample in load_data("set/labels.csv", "train").samples]
    assert names == ["/home/me/cats/1.png", "set/cats/2.png"]


def test_classes_that_are_spelt_nearly_alike_are_named(caplog):
    assert labels(write(table("a.png,van\na.png,Van.\na.png,a\na.png,A"))) == ["van", "Van.", "a", "A"]
    assert [record.args[1:] for record in caplog.records] == [("van", "Van.")]


def test_class_folders_do_without_a_list_beside_them():
    assert labels(write({"a/1.png": None, "b/1.png": None, "sources.csv": "a/1.png,web\nb/1.png,web"})) == ["a", "b"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (table('path,label\na.png,"van\nb.png,bus\nc.png,van\n'), "Line 2 .* quote"),
        (table('path,label\na.png,van\n"b.png,bus\nc.png,van\nd.png,van'), "Line 3 .* quote"),
        (table("path,split\na.png,train\na.png,val"), "no column of labels"),
        (table("a.png,train\na.png,val"), "no column of labels"),
        (table('path,label,bbox\na.png,van,"[30, 10, 20, 10]"'), "seems to hold boxes"),
        (table("path,label,x1,y1,x2,y2\na.png,van,30,10,20,10"), "Line 2 .* no box"),
        (table('path,label,x1,y1,x2,y2\na.png,van,"1,030",10,1050,20'), "thousands or a fraction"),
        (table("path,label,x,y,w,h\na.png,van,0.4,0.3,0.2,0.2"), "centres or corners"),
        ({"images/a.png": None, "masks/a.png": None}, "masks holds labels"),
        ({"bus/a.png": None, "bus/a.txt": ROW, "van/a.png": None, "van/a.txt": ROW}, r"bus/a\.txt"),
        (table("path,bus,van\na.png,1,1\na.png,0,1\na.png,1,0"), "Line 2 .* several classes"),
        ({"a.png": None, "annotations.json": coco(name=None)}, "category 7, which has no name"),
        ({"a.png": None, "annotations.json": coco(image_id=2)}, "image 2, which is not listed"),
        ({"a.png": None, "a.xml": VOC.format("a.png", 100).replace("<xmax>50</xmax>", "")}, r"a\.xml .* no xmax"),
        ({"a.png": None, "a.xml": VOC[:-20]}, r"a\.xml is not valid XML"),
        ({"a.png": None, "a.json": '{"shapes": []}', "b.png": None, "b.json": "{}"}, r"a\.json"),
        ({"train/a.png": None, "train/_annotations.txt": "a.png 30,10,50,20,1"}, r"_annotations\.txt"),
        ({"train/vans.tfrecord": "", "train/a.png": None}, r"vans\.tfrecord"),
        ({"images/a.png": None, "annotations.xml": "<annotations><track/></annotations>"}, "MOT 1.1"),
        ({"images/a.png": None, "labels/b.txt": ROW}, "No image .* has labels"),
        ({"x/a.png": None, "y/a.png": None, "annotations.json": coco("/elsewhere/a.png")}, "may be"),
    ],
)
def test_labels_that_are_not_understood_are_named(files, cause):
    with pytest.raises(UserError, match=cause):
        labels(write(files))


@given(st.integers(0, 90), st.integers(0, 40), st.integers(2, 10), st.integers(2, 10), st.permutations(range(6)))
def test_a_box_survives_a_csv_with_its_columns_in_any_order(x, y, width, height, order):
    rows = ("path", "label", "left", "top", "width", "height"), ("a.png", "van", x, y, width, height)
    write(table("\n".join(",".join(str(row[column]) for column in order) for row in rows)))
    ((box, _),) = find_pictures(Path("set"), "train")[0].boxes
    assert np.multiply(box, (100, 50) * 2) == pytest.approx((x, y, x + width, y + height))

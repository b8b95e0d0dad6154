"""The XML formats: Pascal VOC, with a file for each image, and CVAT, with one file for all images."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring

from edgecaps.data.dataset import class_name
from edgecaps.data.formats.boxes import WHOLE_IMAGE, Picture, around, in_fractions, turned
from edgecaps.data.formats.finder import ImageFinder
from edgecaps.text import read_text
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import DamagedImage
from edgecaps_runtime.types import Box

MAX_MEGABYTES = 1024


def read_voc(files: Sequence[Path], top: Path) -> list[Picture]:
    """Each image is looked for beside its XML file, and then under `top`."""
    find = ImageFinder(top, top)
    pictures = []
    for file in files:
        root = _parsed(file)
        try:
            if root.tag != "annotation":
                raise ValueError(f"it begins with <{root.tag}>, not <annotation>")
            image = _image_of(file, root, find)
            size = _numbers(root.find("size"), "width", "height", default="0")
            objects = root.findall("object")
            boxes = [(in_fractions(_voc_box(one), image, size), _label(one.findtext("name"))) for one in objects]
        except (ValueError, DamagedImage) as error:
            raise UserError(f"{file} is not Pascal VOC ({error}). Each object needs a name and a bndbox.") from error
        pictures.append(Picture(image, list(boxes)))
    return pictures


def _image_of(file: Path, root: Element, find: ImageFinder) -> Path:
    """The file's own name goes first: people rename an image and its file together, which outdates `filename`."""
    written = (root.findtext("filename") or "").strip().replace("\\", "/")
    for ending in Path(written).suffix, ".jpg", ".png":
        if ending and file.with_suffix(ending).is_file():
            return file.with_suffix(ending)
    own = find(file.with_suffix("").as_posix())
    return own if own.is_file() else find(written or file.stem)


def _voc_box(found: Element) -> Box:
    """Returns an object's box in zero-based pixels. VOC counts pixels from 1 and includes both ends."""
    left, top, right, bottom = _numbers(found.find("bndbox"), "xmin", "ymin", "xmax", "ymax")
    x1, y1, x2, y2 = around([left, right], [top, bottom])
    return x1 - 1, y1 - 1, x2, y2


def _numbers(parent: Element | None, *names: str, default: str = "") -> list[float]:
    texts = ["" if parent is None else parent.findtext(name, "").strip() for name in names]
    if "" in texts and not default:
        raise ValueError(f"it has no {names[texts.index('')]}")
    return [float(text.replace(",", ".") or default) for text in texts]


def read_cvat(path: Path) -> dict[str, list[Picture]]:
    """Returns the pictures of a CVAT file, by subset. In an image that has no shapes, a tag labels the whole image."""
    root = _parsed(path)
    find = ImageFinder(path)
    if root.find("track") is not None:
        raise UserError(f"{path} is in CVAT's format for video. Export it as MOT 1.1, or as CVAT for images.")
    subsets: dict[str, list[Picture]] = {}
    for image in root.findall("image"):
        try:
            subset = image.get("subset", "")
            size = float(image.get("width", 0)), float(image.get("height", 0))
            file = find(f"{subset or '.'}/{image.attrib['name']}")
            tags = image.findall("tag")
            shapes = [shape for shape in image if shape.tag != "tag"]
            boxes = [(in_fractions(_cvat_box(shape), file, size), _label(shape.get("label"))) for shape in shapes]
            if len(tags) > 1 and not shapes:
                raise ValueError("it has several tags, and an image has one class")
            boxes = boxes or [(WHOLE_IMAGE, _label(tag.get("label"))) for tag in tags]
        except (ValueError, KeyError, DamagedImage) as error:
            raise UserError(f"{path} cannot be read at {image.get('name')} ({error}). Mend it in CVAT.") from error
        subsets.setdefault(subset, []).append(Picture(file, list(boxes)))
    return subsets


def _cvat_box(shape: Element) -> Box:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    if shape.tag in {"polygon", "polyline"}:
        values = [float(value) for value in shape.attrib["points"].replace(";", ",").split(",")]
        return around(values[::2], values[1::2])
    if shape.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        return left, top, left + width, top + height
    if shape.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        box = x - across, y - down, x + across, y + down
    elif shape.tag == "box":
        box = around(numbers("xtl", "xbr"), numbers("ytl", "ybr"))
    else:
        raise ValueError(f"a shape of the kind {shape.tag} has no box")
    return turned(box, float(shape.get("rotation", 0)), ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2))


def _label(text: str | None) -> str:
    if name := class_name(text or ""):
        return name
    raise ValueError("an object has no name")


def _parsed(path: Path) -> Element:
    try:
        return fromstring(read_text(path, MAX_MEGABYTES).strip())
    except ParseError as error:
        raise UserError(f"{path} is not valid XML ({error}). Mend it, or export it again.") from error

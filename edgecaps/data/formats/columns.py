"""Detection of what each column of a CSV holds, from the headings."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from edgecaps.data.dataset import SPLITS
from edgecaps_runtime.errors import UserError

_ROLES = {
    "label": "label labels class classname category categoryname labelname choice "
    "classid categoryid target name person identity",
    "group": "group track trackid",
    "split": "split subset",
}
_SURE_LABELS = {"label", "labels", "class", "classid", "category"}  # never the name of a one-hot class
_WIDTH, _HEIGHT = "w|width", "h|height"
_BOXES = {
    "corners": (
        "xmin|minx|x1|x0|xtl|left|xleft|topleftx|startx|xstart",
        "ymin|miny|y1|y0|ytl|top|ytop|toplefty|starty|ystart",
        "xmax|maxx|x2|xbr|right|xright|bottomrightx|endx|xend",
        "ymax|maxy|y2|ybr|bottom|ybottom|bottomrighty|endy|yend",
    ),
    "from zero": ("x0", "y0", "x1", "y1"),
    "centre": ("cx|xc|xcenter|xcentre|centerx|centrex", "cy|yc|ycenter|ycentre|centery|centrey", _WIDTH, _HEIGHT),
    "corner": ("xmin|minx|x1|left", "ymin|miny|y1|top", _WIDTH, _HEIGHT),
    "x and y": ("x", "y", _WIDTH, _HEIGHT),  # the top left corner, provided that it is in pixels
}
_BOX_PREFIX = r"(?:bbox|box|bb|roi|rect|region)"
_HINTS_AT_A_BOX = rf"{_BOX_PREFIX}(es|s)?|{_BOX_PREFIX}[xywh].*|[xy](\d|min|max)|coord\w*|regionshape\w*"
BOX_ADVICE = "Head a box's columns xmin, ymin, xmax and ymax, or x, y, width and height."


@dataclass(frozen=True)
class Columns:
    path: int
    roles: dict[str, int] = field(default_factory=dict)
    one_hot: dict[int, str] = field(default_factory=dict)  # the class of each column
    box: tuple[int, ...] = ()
    box_form: str = ""


def find_columns(above: list[list[str]], rows: list[list[str]], path_column: int, path: Path) -> Columns:
    """`above` holds the rows before the first that names an image: the headings, and perhaps a title."""
    for cells in reversed(above):
        if columns := _by_headings(cells, rows, path_column, path):
            return columns
    others = [column for column, cell in enumerate(rows[0]) if cell and column != path_column]
    # RetinaNet's format has no headings. Its columns are path, x1, y1, x2, y2 and label.
    if not above and path_column == 0 and others == [1, 2, 3, 4, 5] and all(map(_has_corners, rows)):
        return Columns(path_column, {"label": 5}, box=(1, 2, 3, 4), box_form="corners")
    if len(others) != 1:
        advice = f". {BOX_ADVICE}" if len(others) > 4 else ""
        raise UserError(f"It is unclear which column of {path} holds the labels. Give it the heading: label{advice}")
    if {row[others[0]].lower() for row in rows if len(row) > others[0]} <= SPLITS.keys():
        raise UserError(f"{path} names splits, but has no column of labels. Add one, with the heading: label")
    return Columns(path_column, {"label": others[0]})


def _by_headings(cells: list[str], rows: list[list[str]], path_column: int, path: Path) -> Columns | None:
    headings = [re.sub(r"[\W_]", "", cell).lower() if at != path_column else "" for at, cell in enumerate(cells)]
    roles = {}
    for role, names in _ROLES.items():
        if found := [name for name in names.split() if name in headings]:
            roles[role] = headings.index(found[0])
    # In a one-hot table every heading but the split's is a class, since a class may be called "person" or "group".
    classes = {at: cell for at, cell in enumerate(cells) if cell and at not in (path_column, roles.get("split"))}
    if not _SURE_LABELS & set(headings) and _is_one_hot(list(classes), rows):
        return Columns(path_column, {"split": roles["split"]} if "split" in roles else {}, one_hot=classes)
    form, box = _box_columns(headings, path)
    if "label" not in roles and len(cells) > 1 and (roles or box):
        rest = [at for at, heading in enumerate(headings) if heading and at not in (*roles.values(), *box)]
        if len(rest) != 1:
            raise UserError(f"{path} has no column of labels, or it is unclear which. Give one the heading: label")
        roles["label"] = rest[0]
    return Columns(path_column, roles, box=box, box_form=form) if "label" in roles else None


def _is_one_hot(columns: list[int], rows: list[list[str]]) -> bool:
    """Roboflow exports such columns. A few rows may have no class or several, and are reported later by line number."""
    table = [[row[at] if at < len(row) else "" for at in columns] for row in rows]
    if len(columns) < 2 or not all(re.fullmatch(r"[01]([.,]0+)?", cell) for row in table for cell in row):
        return False
    ones = [sum(cell.startswith("1") for cell in row) for row in table]
    return 2 * ones.count(1) > len(table)


def _box_columns(headings: list[str], path: Path) -> tuple[str, tuple[int, ...]]:
    # Headings such as bbox_width are tried first, since a plain "width" may be the image's.
    for prefix in _BOX_PREFIX, "":
        for form, names in _BOXES.items():
            found = [_matching(f"{prefix}({name})(px)?", headings) for name in names]
            if all(len(columns) == 1 for columns in found):
                return form, tuple(columns[0] for columns in found)
    if _matching(_HINTS_AT_A_BOX, headings) or {"x", "y"} <= set(headings) or {"left", "top"} <= set(headings):
        raise UserError(f"{path} seems to hold boxes, in a form that is not understood. {BOX_ADVICE}")
    return "", ()


def _matching(pattern: str, headings: list[str]) -> list[int]:
    return [at for at, heading in enumerate(headings) if re.fullmatch(pattern, heading)]


def _has_corners(row: list[str]) -> bool:
    try:
        return len(row) == 1 or (float(row[1]) < float(row[3]) and float(row[2]) < float(row[4]))
    except (ValueError, IndexError):
        return False

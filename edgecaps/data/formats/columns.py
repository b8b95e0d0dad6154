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
# These headings always mark a column of labels, and are never the name of a one-hot class.
_SURE_LABELS = {"label", "labels", "class", "classid", "category"}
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
    # Here x and y are the top left corner, provided that they are in pixels.
    "x and y": ("x", "y", _WIDTH, _HEIGHT),
}
_BOX_PREFIX = r"(?:bbox|box|bb|roi|rect|region)"
_HINTS_AT_A_BOX = re.compile(rf"{_BOX_PREFIX}(es|s)?|{_BOX_PREFIX}[xywh].*|[xy](\d|min|max)|coord\w*|regionshape\w*")
BOX_ADVICE = "Head a box's columns xmin, ymin, xmax and ymax, or x, y, width and height."


@dataclass(frozen=True)
class Columns:
    path: int
    roles: dict[str, int] = field(default_factory=dict)
    # This maps each one-hot column to its class.
    one_hot: dict[int, str] = field(default_factory=dict)
    box: tuple[int, ...] = ()
    box_form: str = ""


def find_columns(above: list[list[str]], rows: list[list[str]], path_column: int, path: Path) -> Columns:
    """Works out which columns hold the label, the group, the split and the box.

    `above` holds the rows before the first row that names an image, which are the headings and perhaps a title.
    """
    first = rows[0]
    for cells in reversed(above):
        headings = ["" if at == path_column else re.sub(r"[\W_]", "", cell).lower() for at, cell in enumerate(cells)]
        found = {
            role: [headings.index(name) for name in names.split() if name in headings] for role, names in _ROLES.items()
        }
        roles = {role: columns[0] for role, columns in found.items() if columns}
        rest = [at for at, heading in enumerate(headings) if heading and at not in roles.values()]
        # In a one-hot table, every heading except the split's is taken as a class, because a class may be called
        # "person" or "group".
        own = {role: at for role, at in roles.items() if role == "split"}
        classes = [at for at, cell in enumerate(cells) if cell and at not in (path_column, *own.values())]
        if not _SURE_LABELS & set(headings) and _is_one_hot(classes, rows):
            return Columns(path_column, own, {at: cells[at] for at in classes})
        form, box = _box_columns(headings, path)
        if "label" not in roles and len(cells) > 1 and (roles or box):
            rest = [at for at in rest if at not in box]
            if len(rest) != 1:
                raise UserError(f"{path} has no column of labels, or it is unclear which. Give one the heading: label")
            roles["label"] = rest[0]
        if "label" in roles:
            return Columns(path_column, roles, box=box, box_form=form)
    others = [column for column, cell in enumerate(first) if cell and column != path_column]
    # RetinaNet's format has no headings. Its columns are path, x1, y1, x2, y2 and label.
    if not above and path_column == 0 and others == [1, 2, 3, 4, 5] and all(map(_has_corners, rows)):
        return Columns(path_column, {"label": 5}, box=(1, 2, 3, 4), box_form="corners")
    if len(others) != 1:
        advice = f". {BOX_ADVICE}" * (len(others) > 4)
        raise UserError(f"It is unclear which column of {path} holds the labels. Give it the heading: label{advice}")
    if {row[others[0]].lower() for row in rows if len(row) > others[0]} <= SPLITS.keys():
        raise UserError(f"{path} names splits, but has no column of labels. Add one, with the heading: label")
    return Columns(path_column, {"label": others[0]})


def _is_one_hot(columns: list[int], rows: list[list[str]]) -> bool:
    """Returns whether the columns are one-hot classes, as Roboflow exports them.

    A few rows may have no class or several classes. Those rows are reported as errors later, with their line numbers.
    """
    cells = [[row[at] if at < len(row) else "" for at in columns] for row in rows]
    is_binary = len(columns) > 1 and all(re.fullmatch(r"[01]([.,]0+)?", cell) for own in cells for cell in own)
    return is_binary and 2 * sum(sum(cell[0] == "1" for cell in own) == 1 for own in cells) > len(cells)


def _box_columns(headings: list[str], path: Path) -> tuple[str, tuple[int, ...]]:
    # Prefixed headings such as bbox_width are tried first, because a column headed just "width" may hold the image's
    # width.
    for prefix in _BOX_PREFIX, "":
        for form, names in _BOXES.items():
            found = [
                [at for at, heading in enumerate(headings) if re.fullmatch(f"{prefix}({name})(px)?", heading)]
                for name in names
            ]
            if all(len(own) == 1 for own in found):
                return form, tuple(own[0] for own in found)
    hints = [heading for heading in headings if _HINTS_AT_A_BOX.fullmatch(heading)]
    if hints or {"x", "y"} <= set(headings) or {"left", "top"} <= set(headings):
        raise UserError(f"{path} seems to hold boxes, in a form that is not understood. {BOX_ADVICE}")
    return "", ()


def _has_corners(row: list[str]) -> bool:
    try:
        return len(row) == 1 or (float(row[1]) < float(row[3]) and float(row[2]) < float(row[4]))
    except (ValueError, IndexError):
        return False

"""Boxes and zones, as users write them."""

import math
from typing import Any

import numpy as np
import typer

from edgecaps.cli.config import ZONES, check_key
from edgecaps_runtime.arrays import Array, Box
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.zones import Zone

MAX_COORDINATE = 1e6
_ZONE_KEYS = ("name", "box", "polygon", "ignore", "reading", "source")


def parse_box(given: Any) -> Box:
    try:
        x1, y1, x2, y2 = map(float, given.split(",") if isinstance(given, str) else given)
    except (ValueError, TypeError):
        x1 = y1 = x2 = y2 = math.nan
    if not (-MAX_COORDINATE < x1 <= x2 < MAX_COORDINATE and -MAX_COORDINATE < y1 <= y2 < MAX_COORDINATE):
        raise UserError(
            f"{given} is not a box. Give its left, top, right and bottom in pixels: --box 40,60,52,76, "
            "or in a config: box = [[40, 60, 52, 76]]"
        )
    return x1, y1, x2, y2


def configured_zones(context: typer.Context) -> list[Zone]:
    tables = context.meta.get(ZONES, [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise UserError("The config's zones are not a list of tables. Start each with the line: [[zones]]")
    zones = [_zone(table, number) for number, table in enumerate(tables, 1)]
    if len({(zone.name, zone.source) for zone in zones}) < len(zones):
        raise UserError("Two zones have the same name. Give each its own.")
    return zones


def _zone(table: dict[str, Any], number: int) -> Zone:
    for key in table:
        check_key(key, _ZONE_KEYS, f"Zone {number} of the config (flags go above the first [[zones]])")
    table = {key.lower(): value for key, value in table.items()}
    name = str(table.get("name", f"zone {number}"))
    ignore, reading, source = table.get("ignore", False), table.get("reading", False), table.get("source")
    if not (isinstance(ignore, bool) and isinstance(reading, bool)) or (ignore and reading):
        raise UserError(f"In the zone {name}, ignore and reading are true or false, without quotes, and not both true.")
    if source is not None and not (isinstance(source, int) and source >= 0):
        raise UserError(f"In the zone {name}, source is a position in the list of sources, from 0.")
    if ("box" in table) == ("polygon" in table):
        raise UserError(f"The zone {name} needs either box = [x1, y1, x2, y2] or polygon = [[x, y], ...].")
    outline = Zone.corners(parse_box(table["box"])) if "box" in table else _polygon(table["polygon"], name)
    return Zone(name, outline, ignore, reading, source)


def _polygon(points: Any, name: str) -> Array:
    try:
        polygon = np.array(points, np.float32)
        if polygon.shape[1:] == (2,) and len(polygon) >= 3 and (np.abs(polygon) < MAX_COORDINATE).all():
            return polygon
    except (ValueError, TypeError):
        pass
    raise UserError(f"The polygon of the zone {name} is not three or more points. Write: [[0, 0], [90, 0], [0, 90]]")

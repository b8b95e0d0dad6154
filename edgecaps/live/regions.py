"""The construction of a camera's lines and zones from its options."""

import numpy as np

from edgecaps.options.cameras import CameraTable
from edgecaps.options.regions import ZoneOptions
from edgecaps_runtime.counting.lines import Line
from edgecaps_runtime.counting.reading_rules import ReadingRules
from edgecaps_runtime.counting.zones import Regions, Zone


def regions_of(camera: CameraTable) -> Regions:
    lines = [Line(str(line.name), line.start, line.end, line.frame or camera.frame) for line in camera.lines]
    return Regions([_zone(zone, camera) for zone in camera.zones], lines)


def _zone(zone: ZoneOptions, camera: CameraTable) -> Zone:
    rules = ReadingRules(**zone.reading_rules, punctuation=camera.detector == "glyphs") if zone.reading else None
    only = zone.only
    if only is None:  # A camera that reads meters and counts nothing has no use for the objects outside them.
        only = zone.reading and not camera.lines and all(other.reading or other.ignore for other in camera.zones)
    polygon = np.array(zone.corners, np.float32)
    return Zone(str(zone.name), polygon, zone.ignore, rules, only, zone.frame or camera.frame)

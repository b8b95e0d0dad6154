"""The config as the page offers it for download. Someone who may see the page may not see its passwords."""

import re
from typing import Any

import tomlkit

from edgecaps.config.live import CamerasOptions
from edgecaps.config.regions import RegionOptions

# A secret is a key or a comment that names one, or the login, path or query of an address that takes no ${VARIABLE}.
_SECRET = re.compile(r"(?i)(pass\w*|pw|token|key|secret)[\"']?\s*[=:]|(://|\d:\d)(?![^\n]*\$\{)[^\s\"']*[@/?][^\s\"']")
_NOTE = "# The config holds passwords, so these are only its lines and zones. Put them in place of those that it has.\n"


def downloadable(text: str, options: CamerasOptions) -> str:
    return _NOTE + regions_text(options) if _SECRET.search(text) else text


def regions_text(options: CamerasOptions) -> str:
    """All lines and zones, as tables for the top of a config."""
    tables = {
        kind: [_keys(region) for region in getattr(options, kind)]
        + [_keys(region) | {"camera": camera.key} for camera in options.cameras for region in getattr(camera, kind)]
        for kind in ("lines", "zones")
    }
    return tomlkit.dumps({kind: own for kind, own in tables.items() if own})


def _keys(region: RegionOptions) -> dict[str, Any]:
    fields = type(region).model_fields
    return {fields[name].alias or name: value for name, value in region.given().items()}

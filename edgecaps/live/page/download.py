"""The config as the page offers it for download. Access to the page must not reveal the config's passwords."""

from typing import Any

import tomlkit

from edgecaps.options.cameras import CamerasOptions
from edgecaps.options.regions import RegionOptions
from edgecaps.options.secrets import may_hold_secrets
from edgecaps_runtime.system.addresses import source_key

_NOTE = "# These are only the lines and zones. Put them in your config, in place of those that it has.\n"


def downloadable(text: str, options: CamerasOptions) -> str:
    return _NOTE + regions_text(options) if may_hold_secrets(text) else text


def regions_text(options: CamerasOptions) -> str:
    """Returns all lines and zones as TOML tables for the top level of a config."""
    tables = {}
    for kind in "lines", "zones":
        tables[kind] = [_keys(region) for region in getattr(options, kind)]
        for camera in options.cameras:
            tables[kind] += [_keys(region) | {"camera": camera.key} for region in getattr(camera, kind)]
    return tomlkit.dumps({kind: regions for kind, regions in tables.items() if regions})


def _keys(region: RegionOptions) -> dict[str, Any]:
    fields = type(region).model_fields
    keys = {fields[name].alias or name: value for name, value in region.given().items()}
    return keys | {"camera": source_key(region.camera)} if region.camera else keys

"""The config that goes into a bundle: the user's, with paths for the device and without secrets."""

import logging
import os
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import tomli

from edgecaps.options.cameras import CameraTable, RunOptions
from edgecaps.options.config_document import KINDS, ConfigDocument, Table, put, value_of
from edgecaps.options.secrets import without_comments
from edgecaps.run_folder.folder import RunFolder
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.sources.capture import first_frame
from edgecaps_runtime.sources.parse import parse_source
from edgecaps_runtime.system.addresses import VARIABLE, is_loopback, redact, source_key, split_login

log = logging.getLogger(__name__)

# Any field of a query may be a password, but for a small number or a size.
_QUERY_TEXT = re.compile(r"://\S*[?&;](?:[\w-]+=)?(?!\d{0,3}(?:&|#|$)|\d+x\d+\b|[\w-]+=)")
MODELS = "models"
BUDGETED = "events", "rotate_minutes", "max_disk_mb"


class DeviceConfig:
    def __init__(self, text: str, path: Path | None, defaults: str, sources: Sequence[str]) -> None:
        """Builds the device's config from the user's `text`. Missing keys are taken from the service's `defaults`."""
        self.files: dict[str, Path] = {}  # the detector models to copy, by their names in the bundle
        self.secrets: dict[str, str] = {}  # a description of each environment variable that the device needs
        self._document = ConfigDocument(without_comments(text))
        top, *cameras = self._document.owners()
        self._note_frames(RunOptions.from_text(text, path, {}))
        if sources:
            put(top, "source", list(sources))
        options = RunOptions.from_text(self.text(), path, {})
        if not (options.source or options.cameras):
            raise UserError(
                "A bundle must know the device's camera. Add --source CAMERA, such as csi://0 or rtsp://HOST/PATH, or "
                "give the --config a `source`."
            )
        options.each_camera()  # This checks each camera's options.
        self._take_defaults(top, tomli.loads(defaults), options)
        self._replace_sources(top, cameras, options)
        for table in top, *cameras:
            if model := value_of(table, "detector_model"):
                put(table, "detector_model", self._bundled(Path(model)))
        if broker := value_of(top, "mqtt"):
            put(top, "mqtt", self._without_password(str(broker)))
        host = str(value_of(top, "serve")).rpartition(":")[0].strip("[]")
        if value_of(top, "token") or (host and not is_loopback(host)):
            self.secrets["EDGECAPS_TOKEN"] = "the token of the live page"
        for key in "token", "show":  # A service has no screen.
            put(top, key, None)
        for name in VARIABLE.findall(str(tomli.loads(self.text()))):
            self.secrets.setdefault(name, "as on this machine")

    def text(self) -> str:
        return self._document.text()

    def _note_frames(self, options: RunOptions) -> None:
        """A line that states no picture size was drawn on the config's video, whatever size the camera will give."""
        videos = [camera.source for camera in options.camera_tables()] if options.source or options.cameras else []
        bare = [table for kind in KINDS for table in self._document.tables(kind, None) if not value_of(table, "frame")]
        if bare and len(videos) == 1 and os.path.isfile(videos[0]):
            with closing(parse_source(videos[0])) as video:
                size = list(size_of(first_frame(video).image))
            for table in bare:
                put(table, "frame", size)
        elif bare and not videos:
            log.warning(
                "Some lines or zones state no `frame = [WIDTH, HEIGHT]`, and are taken to be of the camera's size."
            )

    def _take_defaults(self, top: Table, defaults: dict[str, Any], options: RunOptions) -> None:
        left_out = {*KINDS, "source", *options.model_fields_set}
        if not options.model_fields_set.isdisjoint({"events", "tracks", "record"}):
            # A budget deletes the oldest files of every output, so it comes only with the defaults' own file of events.
            left_out.update(BUDGETED)
        for key, value in defaults.items():
            if key == "model" or key not in left_out:
                put(top, key, value)

    def _replace_sources(self, top: Table, tables: list[Table], options: RunOptions) -> None:
        """Rewrites each source for the device, and updates the lines and zones that refer to a camera by its source."""
        cameras = [CameraTable(source=source) for source in options.source] + options.cameras
        sources = [self._on_device(camera, number) for number, camera in enumerate(cameras, 1)]
        top_sources = sources[: len(options.source)]
        if top_sources != options.source:
            put(top, "source", top_sources)
        for table, source in zip(tables, sources[len(top_sources) :], strict=True):
            put(table, "source", source)
        for kind in KINDS:
            for table, region in zip(self._document.tables(kind, None), getattr(options, kind), strict=True):
                if region.camera:
                    owners = (camera.name or sources[n] for n, camera in enumerate(cameras) if camera.has(region, n))
                    put(table, "camera", next(owners, CameraTable(source=region.camera).key))

    def _on_device(self, camera: CameraTable, number: int) -> str:
        """Any part of an address may be a secret, so all of it becomes a variable, unless its secrets already are."""
        source = camera.source
        if os.path.exists(source):
            return source if source.isdecimal() else os.path.abspath(source)
        if redact(source) == source.rstrip("/"):
            return source
        if VARIABLE.search(source):
            if _has_plain_secret(source):
                raise UserError(f"{redact(source)} has a variable, but also a secret. Make that a variable too.")
            if not _QUERY_TEXT.search(VARIABLE.sub("", source)):
                return source
        # With a digest of the address in the name, an upgrade never reuses the value stored for another camera.
        name = f"CAMERA_{number}_{source_key(source)[-4:].upper()}"
        self.secrets[name] = f"the whole source of {camera.name or redact(source)}"
        return f"${{{name}}}"

    def _without_password(self, address: str) -> str:
        bare, user, password = split_login(address)
        if not user or VARIABLE.fullmatch(password or user):
            return address
        self.secrets["MQTT_PASSWORD"] = f"the password at {redact(address)}"
        # A user name without a password is treated as a token.
        login = user + ":${MQTT_PASSWORD}" if password else "${MQTT_PASSWORD}"
        return bare.replace("://", f"://{login}@", 1)

    def _bundled(self, model: Path) -> str:
        file = RunFolder(model).detector if model.is_dir() else model
        if not file.is_file() or file.suffix != ".onnx":
            raise UserError(f"The config's detector_model, {model}, is no .onnx file. A device builds its own engines.")
        names = {path: name for name, path in self.files.items()}
        name = names.get(file, f"{len(self.files) + 1}-{file.name}")
        self.files[name] = file
        return f"{MODELS}/{name}"


def _has_plain_secret(source: str) -> bool:
    plain = VARIABLE.sub("", source)
    has_login = re.search(r"://(?:[^/\s:]*:[^@\s]+|[^/\s:]+)@", plain)
    has_field = re.search(r"(?i)(pass|pw|token|key|secret|auth|sig)[\w-]*(=[\"']?[^\s\"'&;]|\s+=\s*[\"']?\w)", plain)
    return bool(has_login or has_field)

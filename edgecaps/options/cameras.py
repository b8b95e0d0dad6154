"""The options of the commands that process video."""

import os
from typing import Annotated, TypeVar

from pydantic import Field, PrivateAttr

from edgecaps.options.base import MODEL_FORMS, Backend, CommandOptions, File, Flag, Several, TableOptions, Text
from edgecaps.options.detectors import DETECTOR_OF_OPTION, DetectorOptions
from edgecaps.options.outputs import OutputOptions
from edgecaps.options.regions import LineOptions, RegionOptions, ZoneOptions
from edgecaps.options.times import Moment
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.addresses import shown_name, source_key

Region = TypeVar("Region", bound=RegionOptions)

MAX_SOURCES = 64
MAX_REGIONS = 1000  # for each camera
_MODEL = (
    f"{MODEL_FORMS} Default: the newest run under runs/. With --detector yolo, the default is no model, and "
    "objects get the YOLO's own classes."
)
_SOURCE = (
    "Where frames come from: a camera index, /dev/videoN, csi://N, an rtsp:// or http:// address, a "
    "GStreamer pipeline, a video file, a folder of videos or of frames, or the name of a camera in the config. "
    "Repeat the flag for several sources. Write a password as '${VARIABLE}' to read it from the environment."
)

Rate = Annotated[float, Field(ge=1e-5, le=1000)]
MaxFrames = Annotated[int | None, Field(ge=1), Flag("Stop after this many frames, counted over all sources.")]


class CameraOptions(DetectorOptions):
    """The options that decide how one camera's objects are detected and classified."""

    min_size: Annotated[float | None, Field(ge=0), Flag("Drop boxes whose longer side is below this.", "PIXELS")] = None
    max_size: Annotated[float | None, Field(gt=0), Flag("Drop boxes whose longer side is above this.", "PIXELS")] = None
    threshold: Annotated[
        float | None,
        Field(ge=0, le=1),
        Flag("An object whose best class scores below this is unknown. 0 always gives a class. Default: the model's."),
    ] = None
    start: Moment | None = None  # Only `run` has a flag for this and the next.
    fps: Rate | None = None
    ignore_label: Annotated[Several[Text], Flag("Leave out objects of this class. Repeat it for several.", "NAME")] = []
    zones: list[ZoneOptions] = []
    lines: list[LineOptions] = []


class CameraTable(CameraOptions, TableOptions):
    title = "cameras"

    source: Text
    name: Text | None = None

    _position: int = PrivateAttr(0)

    @property
    def shown_name(self) -> str:
        return self.name or shown_name(self.source, self._position)

    @property
    def line_names(self) -> list[str]:
        return [str(line.name) for line in self.lines]

    @property
    def key(self) -> str:
        """What the `camera` key of a line or a zone says. It holds no password, and outlasts a change of position."""
        return self.name or source_key(self.source)

    def has(self, region: RegionOptions, position: int) -> bool:
        """Returns whether a top-level line or zone applies to this camera, which is at `position` among the sources."""
        if region.source not in (None, position):
            return False
        if region.camera is None:
            return True
        names = self.name, self.source, source_key(self.source)
        return region.camera in names or os.path.realpath(region.camera) == os.path.realpath(self.source)


class CamerasOptions(CameraOptions, CommandOptions):
    """The options that all cameras share, and the [[cameras]] tables that override them."""

    takes_config = True

    source: Several[Text] = []
    cameras: list[CameraTable] = []
    backend: Backend = "auto"

    _stored_sources: list[str] = PrivateAttr([])

    @classmethod
    def config_keys(cls) -> list[str]:
        # The keys of `run` are accepted too, so that one config file works with all of these commands.
        return list(dict.fromkeys(cls.option_names() + RunOptions.option_names()))

    @property
    def stored_sources(self) -> list[str]:
        """The config's own `source`, even if a flag overrides it. Only `with_regions_from` fills this list."""
        return self._stored_sources

    def with_regions_from(self, text: str) -> "CamerasOptions":
        """Returns a copy of these options with the lines and zones of `text`, a newer version of their config."""
        later = CamerasOptions.from_text(text, self.config_file or "the config", {})
        has_same_sources = "source" in self._flags or later.source == self.source
        if not has_same_sources or _identities(later.cameras) != _identities(self.cameras):
            raise UserError(f"The cameras in {self.config_file} have changed since the start. Start edgecaps again.")
        for position, table in enumerate(later.cameras, len(later.source)):
            later._completed(table, position)  # The cameras that --source leaves out must be valid too.
        options = self.model_copy(update={"lines": later.lines, "zones": later.zones, "cameras": later.cameras})
        options._stored_sources = later.source
        return options

    def camera_tables(self, default_source: str = "0") -> list[CameraTable]:
        """Returns a table for each source that will run. A source without a [[cameras]] table gets a default table."""
        if "source" in self._flags:
            tables = [self._table_of(source) for source in self.source]
        else:
            tables = [CameraTable(source=source) for source in self.source] + self.cameras
        return tables or [CameraTable(source=default_source)]

    def _table_of(self, source: str) -> CameraTable:
        return next(
            (table for table in self.cameras if source in (table.source, table.name)), CameraTable(source=source)
        )

    def each_camera(self, default_source: str = "0") -> list[CameraTable]:
        """Fills in each source's options. A flag overrides a camera's table, which overrides the config's top level."""
        tables = self.camera_tables(default_source)
        if len(tables) > MAX_SOURCES:
            raise UserError(f"{len(tables)} sources are past the limit of {MAX_SOURCES}. Start several runs.")
        for region in [*self.zones, *self.lines]:
            if region.source is not None and region.source >= len(tables):
                raise UserError(
                    f"A zone or a line is for source {region.source}, which is not there. They count from 0."
                )
        names = [table.name for table in self.cameras if table.name]
        if len(set(names)) < len(names):
            raise UserError("Two cameras have the same name. Give each its own.")
        return _with_models_used([self._completed(table, position) for position, table in enumerate(tables)])

    def _completed(self, table: CameraTable, position: int) -> CameraTable:
        inherited = {name: getattr(self, name) for name in CameraOptions.model_fields}
        # A camera that chooses its own detector does not inherit the options of other detectors.
        if "detector" in table.model_fields_set and "detector" not in self._flags:
            for option, detector in DETECTOR_OF_OPTION.items():
                if detector != table.detector:
                    inherited[option] = DetectorOptions.model_fields[option].default
            if self.detector in ("yolo", "learned") and self.detector != table.detector:
                inherited["detector_model"] = None
        own = {name: value for name, value in table.given().items() if name == "source" or name not in self._flags}
        zones = _regions("zone", self.zones, table.zones, table, position)
        lines = _regions("line", self.lines, table.lines, table, position)
        if len(zones) + len(lines) > MAX_REGIONS:
            raise UserError(f"A camera's zones and lines are past the limit of {MAX_REGIONS:,}. Take some out.")
        if len({region.name for region in [*zones, *lines]}) < len(zones) + len(lines):
            raise UserError("Two zones or lines of one camera have the same name. Give each its own.")
        completed = table.model_copy(update=inherited | own | {"zones": zones, "lines": lines})
        completed._position = position
        return completed


def _identities(cameras: list[CameraTable]) -> list[tuple[str, str | None]]:
    return [(camera.source, camera.name) for camera in cameras]


def _with_models_used(cameras: list[CameraTable]) -> list[CameraTable]:
    """Takes a `detector_model` that one camera uses away from the cameras whose detector has no use for it."""
    used = {camera.detector_model for camera in cameras if camera.uses_detector_model}
    return [
        camera.model_copy(update={"detector_model": None})
        if not camera.uses_detector_model and camera.detector_model in used
        else camera
        for camera in cameras
    ]


def _regions(kind: str, shared: list[Region], own: list[Region], camera: CameraTable, position: int) -> list[Region]:
    """Returns the lines or zones of the camera at `position`, with a default name for each that has none."""
    if any(region.source is not None or region.camera for region in own):
        raise UserError(f"A {kind} under [[cameras.{kind}s]] is that camera's already. Take out its source or camera.")
    return [
        region.model_copy(update={"name": region.name or f"{kind} {number}"})
        for number, region in enumerate([*shared, *own], 1)
        if camera.has(region, position)
    ]


class PipelineOptions(CamerasOptions):
    model: Annotated[File | None, Flag(_MODEL, "MODEL", argument=True)] = None
    source: Annotated[Several[Text], Flag(_SOURCE, "SOURCE")] = []
    max_frames: MaxFrames = None


class RunOptions(OutputOptions, PipelineOptions):
    start: Annotated[
        Moment | None,
        Flag("When a recording began, such as 2026-03-14T08:00:00+01:00. Default: what its name or tags say.", "TIME"),
    ] = None
    fps: Annotated[Rate | None, Flag("The rate at which a time-lapse or a folder of frames was filmed.", "RATE")] = None
    name: Annotated[Text | None, Flag("The camera's name in the history and the other outputs.", "CAMERA")] = None

    def camera_tables(self, default_source: str = "0") -> list[CameraTable]:
        """A source that is named after a camera of the config takes that camera's lines and options."""
        tables = super().camera_tables(default_source)
        if not self.name:
            return tables
        if len(tables) > 1:
            raise UserError("--name is for one source. Name several in the config's [[cameras]] tables.")
        table = next((table for table in self.cameras if table.name == self.name), tables[0])
        return [table.model_copy(update={"name": self.name, "source": tables[0].source})]

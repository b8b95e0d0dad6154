"""The editor that adds, changes and deletes lines and zones while the cameras run.

Each edit changes the config's text, which is then parsed, so the cameras count exactly as they would after a restart.
"""

import itertools
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from edgecaps.live.page.edits import Addition, Change, Target
from edgecaps.live.page.store import ConfigStore
from edgecaps.live.regions import regions_of
from edgecaps.options.cameras import CamerasOptions
from edgecaps.options.config_document import KINDS, ConfigDocument, Kind, Table, put, value_of
from edgecaps.options.config_file import MAX_MEGABYTES
from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sinks.mqtt.home_assistant import check_meters
from edgecaps_runtime.types import Size


class _Address(NamedTuple):
    kind: Kind
    camera: int | None  # the index among the config's [[cameras]], or None for a table at the top level
    number: int


class _Deletion(NamedTuple):
    address: _Address
    values: dict[str, Any]
    before: str  # the config's text
    after: str


class Editor:
    def __init__(
        self,
        options: CamerasOptions,
        runner: Runner,
        past_names: Sequence[Iterable[str]] = (),
        *,
        has_home_assistant: bool = False,
    ) -> None:
        """New lines and zones get none of their camera's `past_names`, whose stored counts they would inherit."""
        self.options = options
        self.store = ConfigStore(options.config_file)
        self._has_home_assistant = has_home_assistant
        self._runner = runner
        self._lock = threading.Lock()
        self._regions = [setup.regions for setup in runner.pipeline.setups]
        self._first_sizes: dict[int, Size] = {}
        self._sizes: dict[int, Size] = {}  # of each camera's latest frame
        self._used_names = [set(names) for names in past_names] or [set() for _ in self._regions]
        self._deletions: dict[int, _Deletion] = {}  # the latest of each camera

    def note_size(self, source: int, size: Size) -> None:
        self._first_sizes.setdefault(source, size)
        self._sizes[source] = size

    def regions(self, source: int) -> Regions:
        """Returns a camera's lines and zones, scaled to its latest frame. There are none before its first frame."""
        if source not in self._sizes:
            return Regions()
        return self._regions[source].fitted(self._sizes[source], self._first_sizes[source])

    def add(self, asked: Addition) -> None:
        with self._lock:
            options, document = self._open(asked.source)
            names = (f"{asked.kind[:-1]} {number}" for number in itertools.count(1))
            values = {"name": next(name for name in names if name not in self._used_names[asked.source])}
            camera = _table_number(options, asked.source)
            if camera is None and _has_several_cameras(options):
                values["camera"] = options.camera_tables()[asked.source].key
            values |= {key: value for key, value in asked.outline.keys(asked.kind).items() if value}
            document.add(asked.kind, camera, values)
            self._apply(document.text())

    def change(self, asked: Change) -> dict[int, dict[str, str]]:
        """Returns {old name: new name} for each camera whose counts go with a renaming."""
        with self._lock:
            options, document = self._open(asked.source)
            address = _existing(options, document, asked)
            sharing = [n for n in range(len(self._regions)) if _find(options, document, n, asked.name) == address]
            for key, value in asked.keys(address.kind).items():
                put(document.tables(address.kind, address.camera)[address.number], key, value)
            # A name that was used before continues from its own counts, since merging could count an hour twice.
            new = asked.new_name
            renamed = {n: {asked.name: new} for n in sharing if new and new not in self._used_names[n]}
            self._apply(document.text(), renamed)
            for source in renamed:
                self._used_names[source].discard(asked.name)
            return renamed

    def delete(self, asked: Target) -> None:
        with self._lock:
            options, document = self._open(asked.source)
            before = document.text()
            address = _existing(options, document, asked)
            values = dict(document.tables(address.kind, address.camera)[address.number])
            document.delete(*address)
            self._apply(document.text())
            self._deletions[asked.source] = _Deletion(address, values, before, document.text())

    def restore(self, source: int) -> None:
        """Undoes a camera's latest deletion. If nothing has changed since, the table gets its old place back too."""
        with self._lock:
            deletion = self._deletions.get(source)
            if not deletion:
                raise UserError("That cannot be undone, since nothing is deleted. Draw it anew.")
            if deletion.after == self.store.read():
                self._apply(deletion.before)
            else:
                _, document = self._open(source)
                document.add(deletion.address.kind, deletion.address.camera, deletion.values)
                self._apply(document.text())
            del self._deletions[source]

    def _open(self, source: int) -> tuple[CamerasOptions, ConfigDocument]:
        """Writes out the default names first, because they depend on the tables' order, which an edit may change."""
        if source not in self._sizes:
            raise UserError("That camera has given no picture yet. Wait for one.")
        text = self.store.read()
        options = self.options.with_regions_from(text)
        document = ConfigDocument(text)
        for kind, camera in itertools.product(KINDS, [None, *range(len(options.cameras))]):
            first = 1 if camera is None else 1 + len(document.tables(kind, None))
            for number, table in enumerate(document.tables(kind, camera), first):
                if not _name_of(table):
                    put(table, "name", f"{kind[:-1]} {number}")
        for names, camera in zip(self._used_names, options.each_camera(), strict=True):
            names.update(regions_of(camera).outlines())
        return options, document

    def _apply(self, text: str, renamed: Mapping[int, Mapping[str, str]] | None = None) -> None:
        if len(text.encode()) > MAX_MEGABYTES * 2**20:
            raise UserError(f"The config would be past the limit of {MAX_MEGABYTES} MB. Delete some lines or zones.")
        options = self.options.with_regions_from(text)
        regions = [regions_of(camera) for camera in options.each_camera()]
        for source, size in self._sizes.copy().items():
            if outside := regions[source].fitted(size, self._first_sizes[source]).outside(size):
                raise UserError(f"{some(outside)} would lie wholly outside the picture. Keep a part of it inside.")
        if self._has_home_assistant:
            check_meters(regions)
        self.store.write(text)
        self.options = options
        self._regions = regions
        for source, of_camera in enumerate(regions):
            self._runner.set_regions(source, of_camera, (renamed or {}).get(source, {}))


def _has_several_cameras(options: CamerasOptions) -> bool:
    """With one camera, a new table has no `camera` key, so that a line drawn on a recording also counts live."""
    is_tied = any(region.camera for region in [*options.lines, *options.zones])
    return is_tied or bool(options.cameras) or max(len(options.source), len(options.stored_sources)) > 1


def _table_number(options: CamerasOptions, source: int) -> int | None:
    """Returns the index of a source's table among the config's [[cameras]], or None if it has no table."""
    table = options.camera_tables()[source]
    for number, camera in enumerate(options.cameras):
        if camera is table or (table.name and camera.name == table.name):
            return number
    return None


def _find(options: CamerasOptions, document: ConfigDocument, source: int, name: str) -> _Address | None:
    table = options.camera_tables()[source]
    for kind, camera in itertools.product(KINDS, {None, _table_number(options, source)}):
        for number, keys in enumerate(document.tables(kind, camera)):
            if _name_of(keys) == name and (camera is not None or table.has(getattr(options, kind)[number], source)):
                return _Address(kind, camera, number)
    return None


def _existing(options: CamerasOptions, document: ConfigDocument, target: Target) -> _Address:
    if address := _find(options, document, target.source, target.name):
        return address
    raise UserError(f"{target.name} is no longer in the config. It was renamed or deleted elsewhere.")


def _name_of(table: Table) -> str:
    name = value_of(table, "name")
    return "" if name is None else str(name)

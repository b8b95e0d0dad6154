"""An editor for the keys, lines and zones in a config's text, which leaves the rest of the text as it was written.

tomlkit groups the tables that share a name when it writes a document, which would part them from the comments above
them. So the text is cut into one section for each table, and tomlkit edits each section by itself.
"""

import re
from collections.abc import MutableMapping
from dataclasses import dataclass
from typing import Any, Literal

import tomlkit

from edgecaps.options.base import normal_key

Kind = Literal["lines", "zones"]
Table = MutableMapping[str, Any]

KINDS: tuple[Kind, ...] = "lines", "zones"
_HEADER = re.compile(r"""\s*\[\[([A-Za-z"'. \t]+)\]\]\s*(#.*)?""")


@dataclass(eq=False)
class _Section:
    title: str  # as it was typed, such as `cameras.lines`; empty for the keys above the first table
    head: str  # the table's header, with the comments and the blank lines above it
    keys: tomlkit.TOMLDocument

    @property
    def path(self) -> list[str]:
        return [normal_key(part.strip("\"' \t")) for part in self.title.split(".")]


class ConfigDocument:
    """In these methods, `camera` is an index into the config's [[cameras]], or None for the config's top level."""

    def __init__(self, text: str) -> None:
        self._sections: list[_Section] = []
        title = head = ""
        body: list[str] = []
        lines = text.removesuffix("\n").split("\n") if text else []
        for line in lines:
            if header := _HEADER.fullmatch(line):
                end = _start_of_head(body)
                self._sections.append(_Section(title, head, tomlkit.parse("".join(body[:end]))))
                title = header[1]
                head = "".join(body[end:]) + line + "\n"
                body = []
            else:
                body.append(line + "\n")
        self._sections.append(_Section(title, head, tomlkit.parse("".join(body))))

    def text(self) -> str:
        return "".join(section.head + section.keys.as_string() for section in self._sections)

    def owners(self) -> list[Table]:
        """Returns the config's top-level table, followed by the table of each camera."""
        top = self._sections[0].keys
        cameras = [block[0].keys for block in self._camera_sections()] or value_of(top, "cameras") or []
        return [top, *cameras]

    def tables(self, kind: Kind, camera: int | None) -> list[Table]:
        inline = value_of(self._owner(camera), kind)
        return [section.keys for section in self._sections_of(kind, camera)] if inline is None else list(inline)

    def add(self, kind: Kind, camera: int | None, values: Table) -> None:
        owner = self._owner(camera)
        # A camera that is an inline table can only hold inline lines and zones.
        if camera is not None and not self._camera_sections():
            put(owner, kind, value_of(owner, kind) or tomlkit.array())
        inline = value_of(owner, kind)
        if inline is not None:
            inline.append(tomlkit.inline_table())
            inline[-1].update(values)
            return
        block = self._sections if camera is None else self._camera_sections()[camera]
        siblings = self._sections_of(kind, camera)
        usual_title = kind if camera is None else f"{block[0].title}.{kind}"
        title = siblings[0].title if siblings else usual_title
        gap = "\n" if self.text() else ""
        section = _Section(title, f"{gap}[[{title}]]\n", tomlkit.parse(tomlkit.dumps(values)))
        self._sections.insert(self._sections.index((siblings or block)[-1]) + 1, section)

    def delete(self, kind: Kind, camera: int | None, index: int) -> None:
        """The full-line comments in and above the table are kept, since they may also describe other tables."""
        inline = value_of(self._owner(camera), kind)
        if inline is not None:
            del inline[index]
            return
        section = self._sections_of(kind, camera)[index]
        comments = re.findall(r"(?m)^[ \t]*#.*\n", section.head + section.keys.as_string())
        section.title = ""
        section.head = "\n" + "".join(comments) if comments else ""
        section.keys = tomlkit.document()

    def _owner(self, camera: int | None) -> Table:
        return self.owners()[0 if camera is None else camera + 1]

    def _camera_sections(self) -> list[list[_Section]]:
        """Returns, for each camera, its own section followed by the sections of its lines and zones."""
        blocks: list[list[_Section]] = []
        for section in self._sections:
            if section.path == ["cameras"]:
                blocks.append([])
            if section.path[0] == "cameras":
                blocks[-1].append(section)
        return blocks

    def _sections_of(self, kind: Kind, camera: int | None) -> list[_Section]:
        if camera is None:
            return [section for section in self._sections if section.path == [kind]]
        blocks = self._camera_sections()
        return [section for section in blocks[camera] if section.path[1:] == [kind]] if blocks else []


def value_of(table: Table, key: str) -> Any:
    return table.get(_as_typed(table, key))


def put(table: Table, key: str, value: object) -> None:
    """Sets a key in the spelling (case and dashes) that the table already has. None removes the key."""
    if value is None:
        table.pop(_as_typed(table, key), None)
    else:
        table[_as_typed(table, key)] = value


def _as_typed(table: Table, key: str) -> str:
    return next((typed for typed in table if normal_key(typed) == key), key)


def _start_of_head(lines: list[str]) -> int:
    """The header that follows `lines` owns the comments directly above it, and the blank lines above those."""
    start = len(lines)
    while start and lines[start - 1].lstrip().startswith("#"):
        start -= 1
    while start and lines[start - 1].isspace():
        start -= 1
    return start

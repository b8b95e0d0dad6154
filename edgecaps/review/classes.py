"""The classes of a folder of crops, and the keyboard shortcut of each class."""

import json
import string
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from edgecaps.data.dataset import SPLITS, class_name
from edgecaps.review.cards import class_folders
from edgecaps.review.folder import remove_empty_folders
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import is_junk
from edgecaps_runtime.inference.metadata import OVERVIEW, REJECTED, UNSORTED
from edgecaps_runtime.system.files import MAX_NAME_BYTES, safe_name, unescaped_name, write_bytes

KEYS_FILE, RENAMED_FILE, RESERVED_KEYS = ".keys", ".renamed", "xz"
# This maps the name that the page shows to the name of the folder.
SHOWN_NAMES = {"unsorted": UNSORTED, "rejected": REJECTED}
# If the model has more classes than this, the page only offers the classes that already have a folder.
MAX_OFFERED = 100


class Classes:
    """The classes of a folder.

    Each class is identified by its folder's name, in which characters such as / are escaped.
    """

    def __init__(self, path: Path, of_model: Sequence[str] = ()) -> None:
        self._path, self._of_model = path, [safe_name(name) for name in of_model]
        self._keys: dict[str, str] = {}
        # If the file is missing or damaged, the keyboard shortcuts are chosen again.
        with suppress(OSError, ValueError, AttributeError):
            self._keys = {label: str(key) for label, key in json.loads((path / KEYS_FILE).read_bytes()).items()}
        # What the user has made of each of the model's classes. A class that was removed has become UNSORTED.
        self.of_model = {label: label for label in self._of_model}
        with suppress(OSError, ValueError, TypeError):
            stored = dict(json.loads((path / RENAMED_FILE).read_bytes()))
            self.of_model = {label: safe_name(unescaped_name(stored.get(label, label))) for label in self._of_model}

    def follow(self, renamed: Mapping[str, str]) -> None:
        """Gives some of the model's classes other names."""
        if renamed:
            self.of_model = self.of_model | dict(renamed)
            write_bytes(self._path / RENAMED_FILE, json.dumps(self.of_model).encode())

    def listed(self) -> dict[str, str]:
        """Returns the keyboard shortcut of each class. A class gets an empty string if all keys are taken."""
        offered = self.of_model.values() if len(self._of_model) <= MAX_OFFERED else []
        labels = [label for label in [*offered, *class_folders(self._path)] if label not in (UNSORTED, REJECTED)]
        keys = {label: self._keys[label] for label in labels if self._keys.get(label)}
        taken = {*RESERVED_KEYS, *keys.values()}
        # Classes with one-character names, such as digits, choose first, so that each gets its own character.
        for label in sorted(dict.fromkeys(labels), key=lambda label: len(label) > 1):
            if label not in keys:
                wanted = unescaped_name(label).lower() + string.ascii_lowercase + string.digits
                taken.add(key := next((key for key in wanted if key.isalnum() and key not in taken), ""))
                keys[label] = key
        if keys != self._keys:
            with suppress(OSError):  # A read-only folder can still be viewed.
                write_bytes(self._path / KEYS_FILE, json.dumps(keys).encode())
        self._keys = keys
        return {label: keys[label] for label in labels}

    def folder_for(self, text: str) -> str:
        """Returns the folder name of a class that the user has typed or chosen. The folder need not exist yet."""
        existing, name = class_folders(self._path), class_name(text)
        label = text if text in existing or text in self._of_model else safe_name(name)
        label = label if label in existing else SHOWN_NAMES.get(label.lower(), label)
        is_a_path = name.startswith((".", "/")) or name.endswith("/")
        is_unfit = not name or not name.isprintable() or len(name.encode()) > MAX_NAME_BYTES or is_junk(label)
        if label not in [*existing, *self._of_model] and (is_a_path or is_unfit or label == OVERVIEW):
            raise UserError(f'"{text}" cannot name a class. Use a short name that begins with a letter or a digit.')
        if label not in existing and label.lower() in SPLITS and any(other.lower() in SPLITS for other in existing):
            raise UserError(f"With {label} too, the classes would be taken for a data set's splits. Choose another.")
        if (self._path / label).is_symlink() or (self._path / label).is_file():
            raise UserError(f"{label} is a link or a file in {self._path}. Choose another name.")
        return label

    def add(self, label: str) -> bool:
        """Creates the class's folder, and returns whether the class is new."""
        if is_new := not (self._path / label).is_dir():
            self.listed()  # The existing classes get their shortcuts before the new class does.
            (self._path / label).mkdir()
            self._save_keys()
        return is_new

    def remove(self, label: str) -> None:
        """A class whose folder still holds a file is kept."""
        remove_empty_folders(self._path / label)
        self._save_keys()

    def hand_over(self, key: str, label: str) -> None:
        """Gives a class the keyboard shortcut of a class that has been removed."""
        if key and key not in self.listed().values():
            self._keys[label] = key
            self._save_keys()

    def _save_keys(self) -> None:
        write_bytes(self._path / KEYS_FILE, json.dumps(self.listed()).encode())

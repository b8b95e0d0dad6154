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
from edgecaps_runtime.imaging.crop_files import OVERVIEW, REJECTED, UNSORTED
from edgecaps_runtime.imaging.images import is_junk
from edgecaps_runtime.system.files import MAX_NAME_BYTES, safe_name, unescaped_name, write_bytes

KEYS_FILE, RENAMED_FILE = ".keys", ".renamed"
RESERVED_KEYS = "xz"
FOLDER_BY_SHOWN_NAME = {"unsorted": UNSORTED, "rejected": REJECTED}
MAX_OFFERED = 100  # If the model has more classes, the page only offers those that already have a folder.


class Classes:
    """A class's label is the name of its folder, in which characters such as / are escaped."""

    def __init__(self, path: Path, of_model: Sequence[str] = ()) -> None:
        self._path = path
        self._model_labels = [safe_name(name) for name in of_model]
        self._keys: dict[str, str] = {}
        with suppress(OSError, ValueError, AttributeError):  # Missing or damaged shortcuts are chosen again.
            self._keys = {label: str(key) for label, key in json.loads((path / KEYS_FILE).read_bytes()).items()}
        # What the user has made of each of the model's classes. A class that was removed has become UNSORTED.
        self.of_model = {label: label for label in self._model_labels}
        with suppress(OSError, ValueError, TypeError):
            stored = dict(json.loads((path / RENAMED_FILE).read_bytes()))
            self.of_model = {label: safe_name(unescaped_name(stored.get(label, label))) for label in self.of_model}

    def rename_in_model(self, renamed: Mapping[str, str]) -> None:
        if renamed:
            self.of_model = self.of_model | dict(renamed)
            write_bytes(self._path / RENAMED_FILE, json.dumps(self.of_model).encode())

    def listed(self) -> dict[str, str]:
        """Returns the keyboard shortcut of each class. A class gets an empty string if all keys are taken."""
        offered = self.of_model.values() if len(self._model_labels) <= MAX_OFFERED else []
        labels = [label for label in [*offered, *class_folders(self._path)] if label not in (UNSORTED, REJECTED)]
        keys = {label: self._keys[label] for label in labels if self._keys.get(label)}
        taken = {*RESERVED_KEYS, *keys.values()}
        # Classes with one-character names, such as digits, choose first, so that each gets its own character.
        for label in sorted(dict.fromkeys(labels), key=lambda label: len(label) > 1):
            if label not in keys:
                wanted = unescaped_name(label).lower() + string.ascii_lowercase + string.digits
                keys[label] = next((key for key in wanted if key.isalnum() and key not in taken), "")
                taken.add(keys[label])
        if keys != self._keys:
            with suppress(OSError):  # A read-only folder can still be viewed.
                write_bytes(self._path / KEYS_FILE, json.dumps(keys).encode())
        self._keys = keys
        return {label: keys[label] for label in labels}

    def folder_for(self, text: str) -> str:
        """Returns the folder name of a class that the user has typed or chosen. The folder need not exist yet."""
        existing = class_folders(self._path)
        name = class_name(text)
        label = text if text in existing or text in self._model_labels else safe_name(name)
        if label not in existing:
            label = FOLDER_BY_SHOWN_NAME.get(label.lower(), label)
        is_a_path = name.startswith((".", "/")) or name.endswith("/")
        is_unfit = not name or not name.isprintable() or len(name.encode()) > MAX_NAME_BYTES or is_junk(label)
        if label not in [*existing, *self._model_labels] and (is_a_path or is_unfit or label == OVERVIEW):
            raise UserError(f'"{text}" cannot name a class. Use a short name that begins with a letter or a digit.')
        if label not in existing and label.lower() in SPLITS and any(other.lower() in SPLITS for other in existing):
            raise UserError(f"With {label} too, the classes would be taken for a data set's splits. Choose another.")
        if (self._path / label).is_symlink() or (self._path / label).is_file():
            raise UserError(f"{label} is a link or a file in {self._path}. Choose another name.")
        return label

    def add(self, label: str) -> bool:
        """Creates the class's folder, and returns whether the class is new."""
        if (self._path / label).is_dir():
            return False
        self.listed()  # The existing classes get their shortcuts before the new class does.
        (self._path / label).mkdir()
        self._save_keys()
        return True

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

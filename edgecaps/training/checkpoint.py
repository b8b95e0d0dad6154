"""The safetensors files that hold the final weights, and the checkpoint from which a stopped training resumes."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from edgecaps.run_folder.folder import FORMAT
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import check_format, write_bytes

Tensors = dict[str, Tensor]


def save_tensors(path: Path, groups: dict[str, Tensors], notes: dict[str, Any] | None = None) -> None:
    flat = {
        f"{group}/{name}": tensor.detach().cpu().contiguous()
        for group, tensors in groups.items()
        for name, tensor in tensors.items()
    }
    write_bytes(path, save(flat, {"edgecaps": json.dumps({"format": FORMAT, **(notes or {})})}))


def load_tensors(path: Path) -> tuple[dict[str, Tensors], dict[str, Any]]:
    groups: dict[str, Tensors] = {}
    try:
        with safe_open(path, "pt") as file:
            notes = json.loads(file.metadata()["edgecaps"])
            check_format(notes["format"], FORMAT, path)
            for key in file.keys():  # noqa: SIM118, it is not a dict
                group, name = key.split("/")
                groups.setdefault(group, {})[name] = file.get_tensor(key)
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged ({error}). Copy it again, or train again with --overwrite.") from error
    return groups, notes

"""The special names in a folder of crops, and the framing that it states."""

from pathlib import Path

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.system.files import read_json

FRAMING_FILE, FRAMING_FORMAT = "framing.json", 1
UNSORTED = "_unsorted"  # the folder of collected crops that have no class yet
REJECTED = "_rejected"  # the class of crops of no interest, which the model learns and never reports
OVERVIEW = "_frame.jpg"  # a whole frame: the only picture in a folder of collected crops that is not a crop


def read_framing(folder: Path) -> Framing | None:
    """Returns the framing that the crops in a folder were cut with, or None if edgecaps did not cut them."""
    path = folder / FRAMING_FILE
    try:
        return Framing.from_json(read_json(path, FRAMING_FORMAT)) if path.exists() else None
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged ({error}). Mend or delete it.") from error

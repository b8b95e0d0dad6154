"""The names of MOTChallenge's files."""

from pathlib import Path


def labels_path(truth: Path) -> Path:
    """Returns NAME.labels.txt for NAME.gt.txt or NAME.txt, and labels.txt for MOTChallenge's own gt.txt."""
    name = "" if truth.name == "gt.txt" else truth.stem.removesuffix(".gt") + "."
    return truth.with_name(f"{name}labels.txt")

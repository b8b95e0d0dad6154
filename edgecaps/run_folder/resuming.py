"""What `train`, `train-detector` and `teach` share when they start in a run folder, and when they are stopped."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from edgecaps_runtime.errors import UserError

log = logging.getLogger(__name__)


def check_resume_or_overwrite(resume: bool, overwrite: bool) -> None:
    if resume and overwrite:
        raise UserError("--resume keeps a run and --overwrite replaces it. Give only one.")


@contextmanager
def advising_on_stop(advice: str | None) -> Iterator[None]:
    """Says how to go on after Ctrl-C."""
    try:
        yield
    except KeyboardInterrupt:
        if advice:
            log.warning("Stopped. %s", advice)
        raise

"""A disk cache of the teacher's answers, so that the teacher never runs twice on the same frame."""

import io
import logging
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edgecaps.progress import progress_bar
from edgecaps.teaching.survey import Survey
from edgecaps.teaching.teacher import Answer, Teacher
from edgecaps.teaching.videos import Video
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import sha256, write_bytes

log = logging.getLogger(__name__)

MIN_SCORE = 0.05  # A box whose scores are all under this is not kept.


class Answers:
    """A cache with one file for each frame.

    A file holds the scores of all the teacher's classes, so the file stays valid if --classes changes.
    """

    def __init__(self, folder: Path, teacher_identity: str) -> None:
        self._folder = folder / sha256(teacher_identity.encode())[:16]

    def ask(self, teacher: Teacher, surveys: Sequence[Survey]) -> None:
        """Runs the teacher on the chosen frames that have no cached answer yet."""
        missing = {one.video: {n for n in one.chosen if not self._file(one.video, n).exists()} for one in surveys}
        total, count = sum(len(one.chosen) for one in surveys), sum(map(len, missing.values()))
        log.info("Asking the teacher about %d frames%s", count, f"; it has answered {total - count}" * (count < total))
        with progress_bar("Asking the teacher", total, total - count) as advance:
            for video, wanted in missing.items():
                for frame in video.frames(max(wanted) + 1) if wanted else ():
                    if frame.index in wanted:
                        self._save(self._file(video, frame.index), teacher(frame.image))
                        advance(1)

    def of(self, video: Video, index: int) -> Answer:
        try:
            with np.load(file := self._file(video, index)) as arrays:
                return Answer(arrays["boxes"].astype(float), arrays["scores"].astype(float))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(f"{file} is missing or damaged ({error}). Delete it, and run the command again.") from error

    def _save(self, file: Path, answer: Answer) -> None:
        content, kept = io.BytesIO(), answer.scores.max(axis=1) >= MIN_SCORE
        np.savez_compressed(content, boxes=answer.boxes[kept], scores=answer.scores[kept].astype(np.float16))
        write_bytes(file, content.getvalue())

    def _file(self, video: Video, index: int) -> Path:
        return self._folder / f"{video.key}-{index}.npz"

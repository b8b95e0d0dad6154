"""A disk cache of the teacher's answers, so that it is never shown the same picture twice."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from edgecaps.teaching.labels import Labels, labels_of
from edgecaps.teaching.picture import Picture
from edgecaps.teaching.survey import Survey
from edgecaps.teaching.teacher import Answer, Teacher
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import replacing, sha256
from edgecaps_runtime.types import Frame

MIN_SCORE = 0.05  # A box whose scores are all under this is not kept.


class Answers:
    """Each answer is a file with the scores of all the teacher's classes, so it stays valid if --classes changes."""

    def __init__(self, folder: Path, teacher: Teacher, columns: Mapping[str, int]) -> None:
        self._folder = folder / sha256(teacher.identity.encode())[:16]
        self._teacher = teacher
        self._columns = columns

    def ask(self, survey: Survey, frame: Frame, picture: Picture) -> Labels:
        stem = "-".join(map(str, (survey.video.key, frame.index, *picture.part, picture.side)))
        file = self._folder / f"{stem}.npz"
        if not file.exists():
            _save(file, picture.shown_to(self._teacher, frame.image))
        try:
            with np.load(file) as arrays:
                answer = Answer(arrays["boxes"].astype(float), arrays["scores"].astype(float))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(f"{file} is damaged ({error}). Delete it, and run the command again.") from error
        return labels_of(answer, self._columns, self._teacher.sure)


def _save(file: Path, answer: Answer) -> None:
    kept = answer.scores.max(axis=1) >= MIN_SCORE
    with replacing(file) as temporary:
        np.savez_compressed(temporary, boxes=answer.boxes[kept], scores=answer.scores[kept].astype(np.float16))

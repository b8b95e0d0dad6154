"""A disk cache of the teacher's answers, so that it is never shown the same picture twice."""

import io
import zipfile
from pathlib import Path

import numpy as np

from edgecaps.teaching.picture import Picture
from edgecaps.teaching.teacher import Answer, Teacher
from edgecaps.teaching.videos import Video
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import sha256, write_bytes
from edgecaps_runtime.types import Frame

MIN_SCORE = 0.05  # A box whose scores are all under this is not kept.


class Answers:
    """Each answer is a file with the scores of all the teacher's classes, so it stays valid if --classes changes."""

    def __init__(self, folder: Path, teacher: Teacher) -> None:
        self._folder, self._teacher = folder / sha256(teacher.identity.encode())[:16], teacher

    def to(self, video: Video, frame: Frame, picture: Picture) -> Answer:
        file = self._folder / ("-".join(map(str, (video.key, frame.index, *picture.part, picture.side))) + ".npz")
        if not file.exists():
            _save(file, picture.shown_to(self._teacher, frame.image))
        try:
            with np.load(file) as arrays:
                return Answer(arrays["boxes"].astype(float), arrays["scores"].astype(float))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(f"{file} is damaged ({error}). Delete it, and run the command again.") from error


def _save(file: Path, answer: Answer) -> None:
    content, kept = io.BytesIO(), answer.scores.max(axis=1) >= MIN_SCORE
    np.savez_compressed(content, boxes=answer.boxes[kept], scores=answer.scores[kept].astype(np.float16))
    write_bytes(file, content.getvalue())

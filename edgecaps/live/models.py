"""The networks that a pipeline's cameras share: the recognizer, the learnt detector and their inference sessions."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from edgecaps.inference.recognizer import LOOP_THREADS, Recognizer
from edgecaps.inference.session import open_session
from edgecaps.options.base import BackendChoice
from edgecaps.options.cameras import PipelineOptions
from edgecaps.run_folder.search import model_files
from edgecaps_runtime.inference import Session

log = logging.getLogger(__name__)


class Models(ExitStack):
    """Starts with no model, which is enough for detection and tracking. Closing it closes every session."""

    def __init__(self, backend: BackendChoice = "auto", *, as_on_gpu: bool = False) -> None:
        super().__init__()
        self.recognizer: Recognizer | None = None
        self.detector_file: Path | None = None
        self._backend = backend
        self._as_on_gpu = as_on_gpu
        self._sessions: dict[Path, Session] = {}

    @classmethod
    def of(cls, model: str | Path | None, backend: BackendChoice, *, as_on_gpu: bool = False) -> "Models":
        models = cls(backend, as_on_gpu=as_on_gpu)
        recognizer_file, models.detector_file = model_files(model)
        if recognizer_file:
            models.recognizer = models.enter_context(Recognizer(recognizer_file, backend, LOOP_THREADS))
        return models

    @classmethod
    def for_cameras(cls, options: PipelineOptions) -> "Models":
        """YOLO names its own detections, so if every camera uses it, only a given MODEL opens a recognizer."""
        if options.model is None and all(camera.detector == "yolo" for camera in options.each_camera()):
            return cls(options.backend)
        return cls.of(options.model, options.backend)

    @property
    def path(self) -> Path | None:
        return self.recognizer.path if self.recognizer else self.detector_file

    @property
    def backend_name(self) -> str | None:
        return self.sessions[0].name if self.sessions else None

    @property
    def sessions(self) -> list[Session]:
        detectors = list(self._sessions.values())
        return [self.recognizer.backend, *detectors] if self.recognizer else detectors

    def session(self, path: Path, before_build: Callable[[Any], Any]) -> Session:
        if path not in self._sessions:
            session = open_session(path, self._backend, LOOP_THREADS, before_build, as_on_gpu=self._as_on_gpu)
            self._sessions[path] = self.enter_context(closing(session))
            log.info("%s runs on %s", path, session.name)
        return self._sessions[path]

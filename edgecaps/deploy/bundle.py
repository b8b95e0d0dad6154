"""The implementation of `export --bundle`."""

import logging
import os
import shutil
import tempfile
from pathlib import Path

import edgecaps_runtime
from edgecaps.deploy.device_config import MODELS, DeviceConfig
from edgecaps.deploy.wheel import device_requirements, wheel
from edgecaps.options.cameras import RunOptions
from edgecaps.options.config_file import config_text
from edgecaps.options.export import ExportOptions
from edgecaps_export.graphs import metadata_of, read_graph
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference.metadata import precision_of
from edgecaps_runtime.system.files import check_writable

log = logging.getLogger(__name__)

DEPLOY = Path(edgecaps_runtime.__file__).with_name("deploy")
CONFIG, SCRIPT, UNIT, VARIABLES = "edgecaps.toml", "install.sh", "edgecaps.service", "variables.txt"
CONSTRAINTS = "constraints.txt"
# This maps each requirements file to the pip extra whose dependencies it adds to the basic ones.
REQUIREMENTS = {"requirements.txt": "", "requirements-gpu.txt": "tensorrt"}


class Bundle:
    """A bundle that is about to be written.

    Create it before the export, so that a bad folder or config is rejected before the export takes minutes.
    """

    def __init__(self, folder: Path, options: ExportOptions) -> None:
        self._folder, path = folder.resolve(), options.config
        own = {CONFIG, SCRIPT, UNIT, VARIABLES, MODELS, CONSTRAINTS, *REQUIREMENTS}
        names = {entry.name for entry in folder.iterdir() if entry.suffix != ".whl"} if folder.is_dir() else set()
        if folder.is_file() or names - own or (names and not {SCRIPT, VARIABLES} <= names):
            raise UserError(f"{folder} holds files that are no bundle's, and they would be lost. Choose a new folder.")
        inputs = path, options.model, options.out, Path.cwd()
        if any(one and one.resolve().is_relative_to(self._folder) for one in inputs):
            raise UserError(f"{folder} would be replaced, but this command works in it. Choose a new folder.")
        check_writable(self._folder.with_name(f".{self._folder.name}"))
        self._config = DeviceConfig(
            config_text(path) if path else "", path, (DEPLOY / CONFIG).read_text("utf-8"), options.source
        )

    def write(self, recognizer: Path | None, detector: Path | None) -> None:
        """Writes the bundle's folder.

        The models get the same file names in every precision, so a config that was edited on the device still works.
        """
        models = {"model.onnx": recognizer, "detector.onnx": detector} | self._config.files
        networks = {"recognizer": recognizer, "detector": detector}
        precisions = [
            f"the {name} in {precision_of(metadata_of(read_graph(file)))}" for name, file in networks.items() if file
        ]
        log.info("The bundle has %s.", " and ".join(precisions))
        config = f"# This bundle has {' and '.join(precisions)}.\n" + self._config.text()
        if not recognizer:
            config = config.replace(f"{MODELS}/model.onnx", f"{MODELS}/detector.onnx", 1)
        with tempfile.TemporaryDirectory(dir=self._folder.parent, prefix=".partial-") as work:
            (made := Path(work, "new")).joinpath(MODELS).mkdir(parents=True)
            for name, source in models.items():
                if source:
                    shutil.copyfile(source, made / MODELS / name)
            for name in SCRIPT, UNIT, CONSTRAINTS:
                shutil.copyfile(DEPLOY / name, made / name)
            (made / SCRIPT).chmod(0o755)
            texts = {name: device_requirements(extra) for name, extra in REQUIREMENTS.items()}
            texts |= {CONFIG: config, VARIABLES: "".join(f"{name}\n" for name in self._config.secrets)}
            for name, content in [*((name, text.encode()) for name, text in texts.items()), wheel()]:
                (made / name).write_bytes(content)
            if self._folder.exists():
                self._folder.rename(Path(work, "old"))
            made.rename(self._folder)
        self._say_what_the_device_needs()

    def _say_what_the_device_needs(self) -> None:
        for name, what in self._config.secrets.items():
            log.info("The bundle holds no secrets, so install.sh will ask for %s: %s.", name, what)
        for camera in RunOptions.parse(config=self._folder / CONFIG).each_camera():
            if os.path.isfile(camera.source):
                log.warning("The source %s is a file, which is not bundled. Give the config the camera.", camera.source)

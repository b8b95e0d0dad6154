"""A bundle: one folder that installs edgecaps, its models and its config on a device."""

import logging
import os
import shutil
import tempfile
from pathlib import Path

import edgecaps_runtime
from edgecaps.deploy.device_config import MODELS, DeviceConfig
from edgecaps.deploy.wheel import device_requirements, write_wheel
from edgecaps.options.cameras import RunOptions
from edgecaps.options.config_file import config_text
from edgecaps.options.export import ExportOptions
from edgecaps_export.graphs import KEEP_FP32_KEY, precision_of, read_graph
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import check_writable

log = logging.getLogger(__name__)

DEPLOY = Path(edgecaps_runtime.__file__).with_name("deploy")
CONFIG = "edgecaps.toml"
SCRIPT = "install.sh"
VARIABLES = "variables.txt"
COPIED = SCRIPT, "edgecaps.service", "constraints.txt"
REQUIREMENTS = {"requirements.txt": "", "requirements-gpu.txt": "tensorrt"}  # to the pip extra that each includes


class Bundle:
    """Create it before the export, which takes minutes, so that a bad folder or config is refused first."""

    def __init__(self, folder: Path, options: ExportOptions) -> None:
        _check_replaceable(folder, options)
        self._folder = folder.resolve()
        self._has_precision = options.precision is not None
        text = config_text(options.config) if options.config else ""
        self._config = DeviceConfig(text, options.config, (DEPLOY / CONFIG).read_text("utf-8"), options.source)

    def write(self, recognizer: Path | None, detector: Path | None) -> None:
        # The names are the same in every precision, so a config that was edited on the device still works.
        networks = {"model.onnx": recognizer, "detector.onnx": detector}
        config = self._config_text(recognizer, detector)
        with tempfile.TemporaryDirectory(dir=self._folder.parent, prefix=".partial-") as work:
            new = Path(work, "new")
            (new / MODELS).mkdir(parents=True)
            for name, source in (networks | self._config.files).items():
                if source:
                    shutil.copyfile(source, new / MODELS / name)
                    if name in networks and self._has_precision:
                        _keep_precision(new / MODELS / name)
            for name in COPIED:
                shutil.copyfile(DEPLOY / name, new / name)
            (new / SCRIPT).chmod(0o755)
            for name, extra in REQUIREMENTS.items():
                (new / name).write_bytes(device_requirements(extra).encode())
            (new / CONFIG).write_bytes(config.encode())
            (new / VARIABLES).write_bytes("".join(f"{name}\n" for name in self._config.secrets).encode())
            write_wheel(new)
            if self._folder.exists():
                self._folder.rename(Path(work, "old"))
            new.rename(self._folder)
        self._say_what_the_device_needs()

    def _config_text(self, recognizer: Path | None, detector: Path | None) -> str:
        networks = {"recognizer": recognizer, "detector": detector}
        contents = " and ".join(
            f"the {name} in {precision_of(read_graph(file))}" for name, file in networks.items() if file
        )
        log.info("The bundle has %s.", contents)
        text = f"# This bundle has {contents}.\n" + self._config.text()
        return text if recognizer else text.replace(f"{MODELS}/model.onnx", f"{MODELS}/detector.onnx", 1)

    def _say_what_the_device_needs(self) -> None:
        for name, what in self._config.secrets.items():
            log.info("The bundle holds no secrets, so install.sh will ask for %s: %s.", name, what)
        for camera in RunOptions.parse(config=self._folder / CONFIG).each_camera():
            if os.path.isfile(camera.source):
                log.warning("The source %s is a file, which is not bundled. Give the config the camera.", camera.source)


def _keep_precision(file: Path) -> None:
    """FP32 was asked for, or FP16 has failed the gate, so the device must not build this model in FP16."""
    model = read_graph(file)
    if precision_of(model) == "fp32":
        model.metadata_props.add(key=KEEP_FP32_KEY, value="true")
        file.write_bytes(model.SerializeToString())


def _check_replaceable(folder: Path, options: ExportOptions) -> None:
    names = {entry.name for entry in folder.iterdir() if entry.suffix != ".whl"} if folder.is_dir() else set()
    is_bundle = {SCRIPT, VARIABLES} <= names <= {CONFIG, VARIABLES, MODELS, *COPIED, *REQUIREMENTS}
    if folder.is_file() or (names and not is_bundle):
        raise UserError(f"{folder} holds files that are no bundle's, and they would be lost. Choose a new folder.")
    resolved = folder.resolve()
    for path in options.config, options.model, options.out, Path.cwd():
        if path and path.resolve().is_relative_to(resolved):
            raise UserError(f"{folder} would be replaced, but this command works in it. Choose a new folder.")
    check_writable(resolved.with_name(f".{resolved.name}"))

"""An engine file: a TensorRT plan, and the JSON record beside it."""

import json
import shlex
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference.metadata import METADATA_KEY
from edgecaps_runtime.inference.model_file import read_model
from edgecaps_runtime.inference.tensorrt.nvidia import BUILDERS
from edgecaps_runtime.system.files import read_json, sha256, write_bytes, write_json

FORMAT = 1


@dataclass(frozen=True)
class EngineRecord:
    metadata: dict[str, str]  # of the ONNX file, since a plan does not keep it
    onnx_sha256: str
    plan_sha256: str
    builder: str
    version: str
    gpu: str | None
    max_batch: int


def record_path(engine: Path) -> Path:
    return engine.with_name(engine.name + ".json")


def rebuild_hint(engine: Path) -> str:
    return f"Build it again here: edgecaps export {shlex.quote(str(engine.with_suffix('.onnx')))} --trt"


def write_engine(path: Path, plan: bytes, record: EngineRecord) -> None:
    write_bytes(path, plan)
    stored = asdict(record)
    model = json.loads(stored["metadata"].pop(METADATA_KEY, "null"))
    write_json(record_path(path), {"format": FORMAT, "model": model, **stored})


def read_engine(path: Path) -> tuple[bytes, EngineRecord | None]:
    """Checks the plan against its record and any ONNX file beside it. A plan that another tool built has no record."""
    plan = read_model(path)
    if not record_path(path).exists():
        return plan, None
    stored = read_json(record_path(path), FORMAT)
    stored.setdefault("metadata", {})
    names = [field.name for field in fields(EngineRecord)]
    if not stored.keys() >= {"model", *names} or stored["builder"] not in BUILDERS:
        raise UserError(f"{record_path(path)} is damaged. {rebuild_hint(path)}")
    if stored["model"] is not None:
        stored["metadata"][METADATA_KEY] = json.dumps(stored["model"])
    record = EngineRecord(*(stored[name] for name in names))
    if sha256(plan) != record.plan_sha256:
        raise UserError(f"{path} is truncated or was changed after it was built. {rebuild_hint(path)}")
    source = path.with_suffix(".onnx")
    if source.exists() and sha256(read_model(source)) != record.onnx_sha256:
        raise UserError(f"{path} was built from an older {source.name}. {rebuild_hint(path)}")
    return plan, record

"""The base of every command's options, and how a wrong value becomes a message."""

import difflib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, ValidationError, model_validator

from edgecaps.config.file import read_config
from edgecaps_runtime.errors import UserError

Self = TypeVar("Self", bound="Options")
Item = TypeVar("Item")

MODEL_FORMS = "A run folder, an .onnx or an .engine."
DATA_FORMS = "Class folders, a CSV, an .npz, SVHN's .mat, IDX, YOLO, COCO, or digits, svhn or mnist."


@dataclass(frozen=True)
class Flag:
    """How an option is typed on the command line. An option without one exists only in configs and in Python."""

    help: str = ""
    metavar: str | None = None
    argument: bool = False
    envvar: str | None = None
    show_default: bool = True
    max: float | None = None  # a guard against typing mistakes, which Python callers may pass


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        raise ValueError("it takes one value")
    return str(value)


Text = Annotated[str, PlainValidator(_text)]  # numbers and paths are text too: serve = 8080
File = Annotated[Path, PlainValidator(lambda value: Path(_text(value)))]
Several = Annotated[
    list[Item], BeforeValidator(lambda value: [value] if isinstance(value, str | int | Path) else value)
]
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
BackendChoice = Literal["auto", "tensorrt", "onnxruntime"]

Model = Annotated[File, Flag(MODEL_FORMS, "MODEL", argument=True)]
Data = Annotated[Text, Flag(DATA_FORMS, "DATA", argument=True)]
Report = Annotated[File | None, Flag("Write one self-contained page.", "FILE.html")]
Backend = Annotated[BackendChoice, AnyCase, Flag("What runs an .onnx; auto takes TensorRT if it can.")]
Background = Annotated[Text | None, Flag("For YOLO and COCO: add this class, cut from where there is no box.", "NAME")]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, arbitrary_types_allowed=True)

    takes_config: ClassVar[bool] = False

    @classmethod
    def parse(cls: type[Self], **given: Any) -> Self:
        """From flags or keywords, where None means not given. They win over the file that `config` names."""
        given = {name: value for name, value in given.items() if value is not None}
        config = given.pop("config", None) if cls.takes_config else None
        stored = cls.with_known_keys(read_config(Path(config)), str(config)) if config else {}
        try:
            return cls.model_validate(stored | cls.with_known_keys(given, "The call"))
        except ValidationError as error:
            problem = error.errors()[0]
            key, *inner = problem["loc"]
            flag = "--" + str(key).replace("_", "-")
            if problem["type"] == "missing" and not inner:
                raise UserError(f"{flag} is missing. Give it.") from None
            place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
            name = f"{place} in {config}" if key in stored and key not in given else flag
            raise UserError(f"{name} cannot be {problem['input']!r}: {_reason(problem)}.") from None

    @classmethod
    def option_names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def with_known_keys(cls, values: Mapping[str, Any], place: str) -> dict[str, Any]:
        """Keys as the fields spell them, whatever their case and dashes."""
        known = cls.option_names()
        return {_known_key(key, known, place): value for key, value in values.items()}

    def given(self) -> dict[str, Any]:
        """The options that were set, and not left at their defaults."""
        return {name: value for name, value in self if name in self.model_fields_set}


class Table(Options):
    """A [[table]] of a config."""

    title: ClassVar[str]

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, values: Any) -> Any:
        place = f"A table of [[{cls.title}]] (flags go above the first table)"
        return cls.with_known_keys(values, place) if isinstance(values, dict) else values


class CommandOptions(Options):
    as_json: Annotated[bool, Field(alias="json"), Flag("Print one JSON value and nothing else.")] = False


def _known_key(key: str, known: Collection[str], place: str) -> str:
    normal = key.strip("-").replace("-", "_").lower()
    if normal not in known:
        close = difflib.get_close_matches(normal, known, n=1)
        advice = f"Did you mean {close[0]}?" if close else f"The keys are: {', '.join(known)}."
        raise UserError(f"{place} has the unknown key {key}. {advice}")
    return normal


def _reason(problem: Mapping[str, Any]) -> str:
    if problem["type"] in {"list_type", "model_type"} and isinstance(problem["input"], dict | list):
        return f"it is a list of tables. Start each with the line [[{problem['loc'][0]}]]"
    if isinstance(problem["input"], list) and problem["type"].endswith("_type"):
        return "it takes one value"
    return str(problem["msg"]).removeprefix("Value error, ").replace("Input should", "it should")

"""The base classes of every command's options, and the conversion of validation errors into messages."""

import difflib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    PrivateAttr,
    ValidationError,
    model_validator,
)
from pydantic.fields import FieldInfo

from edgecaps.options.config_file import config_text, parse_config
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.system.addresses import is_address, redact

Self = TypeVar("Self", bound="Options")
Item = TypeVar("Item")

_SECRET_KEYS = frozenset({"token", "mqtt", "source"})

MODEL_FORMS = "The model to use: a run folder, an .onnx file or a TensorRT .engine file."
DATA_FORMS = (
    "The data set: a folder with one subfolder for each class; a CSV, .npz, .mat or IDX file; a YOLO, COCO "
    "or VOC set; a video with MOT ground truth; or one of the names digits, svhn and mnist."
)


@dataclass(frozen=True)
class Flag:
    """The command-line form of an option. An option without a Flag can only be set in a config or from Python."""

    help: str = ""
    metavar: str | None = None
    argument: bool = False
    envvar: str | None = None
    show_default: bool = True
    section: str | None = None  # a heading in --help, in place of "Options"


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        raise ValueError("it takes one value")
    return str(value)


def _no_address(value: Any) -> str:
    """Messages about files print the name in full, which could reveal the password in an address."""
    text = _text(value)
    if is_address(text):
        raise ValueError("it takes a file, not an address. A camera's goes after --source")
    return text


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | Path) else value


# Numbers and paths are accepted as text, so that a config can say `serve = 8080`.
Text = Annotated[str, PlainValidator(_text)]
File = Annotated[Path, PlainValidator(lambda value: Path(_no_address(value)))]
DataName = Annotated[str, PlainValidator(_no_address)]
Several = Annotated[list[Item], BeforeValidator(_as_list)]
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
BackendChoice = Literal["auto", "tensorrt", "onnxruntime"]

Model = Annotated[File, Flag(MODEL_FORMS, "MODEL", argument=True)]
Data = Annotated[DataName, Flag(DATA_FORMS, "DATA", argument=True)]
Report = Annotated[File | None, Flag("Also write a report to this self-contained HTML file.", "FILE.html")]
Backend = Annotated[BackendChoice, AnyCase, Flag("The runtime for .onnx models. auto prefers TensorRT to onnxruntime.")]
Background = Annotated[
    Text | None, Flag("For data with boxes: add a class of this name, cropped from places that have no box.", "NAME")
]
Last = Annotated[int | None, Field(ge=1), Flag("For video: use only the frames before frame N, counted from 0.", "N")]
HistoryFile = Annotated[File, Flag("The history file that `edgecaps run --history` wrote.", "FILE.db", argument=True)]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, arbitrary_types_allowed=True)

    takes_config: ClassVar[bool] = False

    _flags: frozenset[str] = PrivateAttr(frozenset())  # the options given as flags or keywords, not by a config
    _config: Path | None = PrivateAttr(None)

    @classmethod
    def parse(cls: type[Self], **given: Any) -> Self:
        """Builds the options from flags or keywords, which override the file `config`. None means "not given"."""
        config = given.pop("config", None) if cls.takes_config else None
        given = {name: value for name, value in given.items() if value is not None}
        given = _with_known_keys(given, cls.option_names(), "The call")
        return cls.from_text(config_text(Path(config)) if config else "", config, given)

    @classmethod
    def from_text(cls: type[Self], text: str, config: str | Path | None, given: Mapping[str, Any]) -> Self:
        """Builds the options from `text`, the content of the file `config`, and from the directly `given` options."""
        stored = _with_known_keys(parse_config(text, config), cls.config_keys(), str(config))
        try:
            options = cls.model_validate({**stored, **given})
        except ValidationError as error:
            problem = error.errors()[0]
            is_stored = problem["loc"][0] in stored.keys() - given.keys()
            raise UserError(cls._message(problem, config if is_stored else None)) from None
        options._flags = frozenset(given)
        options._config = Path(config) if config else None
        return options

    @classmethod
    def _message(cls, problem: Mapping[str, Any], config: object) -> str:
        if config:
            path = " ".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
            name = f"{path} in {config}"
        else:
            key = problem["loc"][0]
            flag = flag_of(cls.model_fields[key]) if key in cls.model_fields else None
            name = key.upper() if flag and flag.argument else as_flag(key)
        if problem["type"] == "missing":
            return f"{name} is missing. Add it."
        value = _shown(problem["input"], is_secret=not _SECRET_KEYS.isdisjoint(problem["loc"]))
        return f"{name} cannot be {value}: {_reason(problem)}."

    @classmethod
    def config_keys(cls) -> list[str]:
        """A config may hold these keys. Those that are not options of this command are ignored."""
        return cls.option_names()

    @classmethod
    def option_names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @property
    def config_file(self) -> Path | None:
        return self._config

    def was_flag(self, name: str) -> bool:
        """Returns whether a flag or a keyword, and not a config, changed the option from its default."""
        return name in self._flags and getattr(self, name) != type(self).model_fields[name].default

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self if name in self.model_fields_set}


class TableOptions(Options):
    """A [[table]] of a config."""

    title: ClassVar[str]

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, values: Any) -> Any:
        place = f"A table of [[{cls.title}]] (flags go above the first table)"
        return _with_known_keys(values, cls.option_names(), place) if isinstance(values, dict) else values


class CommandOptions(Options):
    as_json: Annotated[bool, Field(alias="json"), Flag("Print one JSON value and nothing else.")] = False


def flag_of(field: FieldInfo) -> Flag | None:
    return next((note for note in field.metadata if isinstance(note, Flag)), None)


def as_flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def normal_key(key: str) -> str:
    return key.strip("-").replace("-", "_").lower()


def _with_known_keys(values: Mapping[str, Any], known: Collection[str], place: str) -> dict[str, Any]:
    """Returns `values` with each key spelt as its field is, whatever its case and dashes. Rejects unknown keys."""
    spelt = {}
    for key, value in values.items():
        normal = normal_key(key)
        if normal not in known:
            close = difflib.get_close_matches(normal, known, n=1)
            advice = f"Did you mean {close[0]}?" if close else f"The keys are: {', '.join(known)}."
            raise UserError(f"{place} has the unknown key {redact(key)}. {advice}")
        spelt[normal] = value
    return spelt


def _shown(value: Any, *, is_secret: bool) -> str:
    """Describes a value for a message. A table or a list may hold a password, so only keys and numbers are shown."""
    if isinstance(value, dict):
        return f"a table with {some([redact(str(key)) for key in value], 12) or 'no keys'}"
    if isinstance(value, list | tuple) and (is_secret or not _holds_only_numbers(value)):
        return "this list"
    if is_secret:
        return "that"
    return repr(redact(str(value)) if isinstance(value, str | Path) else value)


def _holds_only_numbers(value: Any) -> bool:
    return all(map(_holds_only_numbers, value)) if isinstance(value, list | tuple) else isinstance(value, int | float)


def _reason(problem: Mapping[str, Any]) -> str:
    if problem["type"] in {"list_type", "model_type"} and isinstance(problem["input"], dict | list):
        title = ".".join(key for key in problem["loc"] if isinstance(key, str))
        return f"it is a list of tables. Start each with the line [[{title}]]"
    if isinstance(problem["input"], list) and problem["type"].endswith("_type"):
        return "it takes one value"
    return str(problem["msg"]).removeprefix("Value error, ").replace("Input should", "it should")

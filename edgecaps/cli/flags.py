"""The conversion of a command's pydantic options model into Typer flags and arguments."""

import inspect
import keyword
import types
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import typer
from pydantic.fields import FieldInfo
from typer.core import TyperCommand

from edgecaps.options.base import Flag, Options, as_flag, flag_of

# Sort keys for --help. All other flags have the key 0, and keep the order of their fields.
_HELP_ORDER = {"source": -2, "detector": -1, "as_json": 1}
_CONFIG_HELP = "Read options from this TOML file, whose keys are the flags' names. A flag overrides the file."
_Config = Annotated[Path | None, typer.Option(metavar="FILE.toml", help=_CONFIG_HELP)]


class SectionedCommand(TyperCommand):
    """Lists each flag under its section in --help. Typer itself does so only when it draws the help in boxes."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            title = getattr(parameter, "rich_help_panel", None) or usual
            if row := parameter.get_help_record(ctx):
                sections.setdefault(title, []).append(row)
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def with_flags(command: Callable[[Any], None]) -> Callable[..., None]:
    """Turns a function of one `options` argument into a function that Typer can register."""
    model: type[Options] = get_type_hints(command)["options"]

    def parse_and_call(context: typer.Context, **values: Any) -> None:
        given = {}
        for name, value in values.items():
            source = context.get_parameter_source(name)
            if source and source.name != "DEFAULT" and value != []:
                given[name.removesuffix("_")] = value
        command(model.parse(**given))

    parameters = [_keyword("context", typer.Context)]
    for name, field in sorted(model.model_fields.items(), key=lambda item: _HELP_ORDER.get(item[0], 0)):
        if flag := flag_of(field):
            parameters.append(_parameter(field.alias or name, field, flag, model.takes_config))
    if model.takes_config:
        parameters.append(_keyword("config", _Config, None))
    parse_and_call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    parse_and_call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return parse_and_call


def _parameter(name: str, field: FieldInfo, flag: Flag, takes_config: bool) -> inspect.Parameter:
    kind = _typed_as(field.annotation)
    if flag.argument:
        typed = typer.Argument(metavar=flag.metavar, help=flag.help)
    else:
        spelling = as_flag(name)
        # The --no- form lets the user turn off an option that is on by default or in a config.
        if kind is bool and (takes_config or field.default is True):
            spelling += "/" + as_flag(f"no_{name}")
        typed = typer.Option(
            spelling,
            metavar=flag.metavar,
            help=flag.help,
            envvar=flag.envvar,
            show_default=kind is not bool,
            rich_help_panel=flag.section,
        )
    if field.is_required() and not takes_config:
        return _keyword(name, Annotated[kind, typed])
    shows_default = flag.show_default and not field.is_required() and field.default != []
    return _keyword(name, Annotated[kind | None, typed], field.default if shows_default else None)


def _keyword(name: str, annotation: Any, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
    if keyword.iskeyword(name):  # such as `from`, which cannot name a Python parameter
        name += "_"
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _typed_as(annotation: Any) -> Any:
    """Returns the type that Typer should parse. Types that Typer does not know are passed to pydantic as text."""
    origin = get_origin(annotation)
    if origin in (Annotated, Union, types.UnionType):
        return _typed_as(get_args(annotation)[0])
    if origin is list:
        return types.GenericAlias(list, _typed_as(get_args(annotation)[0]))
    return annotation if origin is Literal or annotation in (bool, int, float, Path) else str

"""Maps a declared parameter, by its type, to a typer parameter, and converts the value that typer parses.

| Declaration                           | Command line                              |
|---------------------------------------|-------------------------------------------|
| required, variadic or `is_argument`   | positional                                |
| `bool`                                | a flag                                    |
| `Literal`                             | a choice                                  |
| `Strings`, `Paths`, `T | Iterable[T]` | repeatable                                |
| a mapping                             | repeatable KEY=VALUE                      |
| `none_is_unlimited`                   | 0 stands for None                         |
| the name `limit`                      | `TERMINAL_ROW_LIMIT` on a terminal        |
"""

import inspect
import math
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

import typer

from hdstore.errors import MAX_COUNT, ArgumentError, check_choice, check_count
from hdstore.metadata import parse_conditions
from hdstore.parameters import DeclaredParameter

REQUIRED: Any = inspect.Parameter.empty
TERMINAL_ROW_LIMIT = 40


def build_typer_parameter(parameter: DeclaredParameter) -> inspect.Parameter:
    """Return the entry of a signature from which typer builds the argument or option."""
    info = parameter.info
    value_type = _get_typer_type(parameter)
    settings: dict[str, Any] = {"help": _format_help(parameter), "metavar": _get_metavar(parameter)}
    if value_type in (int, float) or parameter.element_type in (int, float):
        settings["min"] = _get_min_value(parameter)
        settings["max"] = info.max
    if _is_positional(parameter):
        typer_info = typer.Argument(**settings)
    else:
        flags = _list_flags(parameter)
        if parameter.default is True:
            flags[0] += f"/--no-{flags[0].lstrip('-')}"
        typer_info = typer.Option(*flags, envvar=info.environment_variable, **settings)
    default = _get_typer_default(parameter)
    annotation = Annotated[value_type | None if default is None else value_type, typer_info]  # type: ignore[valid-type]
    return inspect.Parameter(parameter.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def replace_default(parameter: DeclaredParameter, default: Any) -> DeclaredParameter:
    """Change the default, possibly from or to `REQUIRED`. An argument stays an argument, and an option an option."""
    info = replace(parameter.info, is_argument=_is_positional(parameter), flags=tuple(_list_flags(parameter)))
    return parameter._replace(default=default, info=info)


def get_default_value(parameter: DeclaredParameter) -> Any:
    """Return the argument for a parameter that the command line omits."""
    if parameter.name == "limit" and parameter.default is None and sys.stdout.isatty():
        return TERMINAL_ROW_LIMIT
    return () if parameter.is_variadic else parameter.default


def convert_value(parameter: DeclaredParameter, value: Any) -> Any:
    """Return the argument for a value that the command line gives. An invalid value is a usage error."""
    info = parameter.info
    types = _get_types(parameter)
    with report_as_usage_error(get_display_name(parameter)):
        if Mapping in types:
            return parse_metadata(value) if info.single_valued else parse_conditions(value)
        for element in value if get_origin(parameter.element_type) is Literal else ():
            check_choice(parameter.name, element, _list_choices(parameter))
        if types == {int, Literal} and value not in _list_choices(parameter):
            with suppress(ValueError):
                value = int(value)
            min_value = int(_get_min_value(parameter) or 0)
            check_count(parameter.name, value, min_value, max_value=int(info.max or MAX_COUNT))
    if info.reads_stdin and value == "-":
        return sys.stdin.buffer.read().decode(errors="surrogateescape")
    return None if info.none_is_unlimited and value == 0 else value


def parse_metadata(pairs: Iterable[str]) -> dict[str, str]:
    """Convert KEY=VALUE texts to a dictionary. A value is literal text, and a key may have only one."""
    metadata: dict[str, str] = {}
    for pair in pairs:
        key, separator, value = map(str.strip, pair.partition("="))
        if not (key and separator):
            raise ArgumentError(f"expected KEY=VALUE, not {pair!r}")
        if key.endswith(("<", ">", "!")):
            raise ArgumentError(f"{pair!r} is a comparison; an assignment is KEY=VALUE")
        if metadata.setdefault(key, value) != value:
            raise ArgumentError(f"the key {key!r} has the values {metadata[key]!r} and {value!r}")
    return metadata


@contextmanager
def report_as_usage_error(parameter_name: str | None) -> Iterator[None]:
    """Give an `ArgumentError` the exit status 2, and the name of its flag or argument."""
    try:
        yield
    except ArgumentError as error:
        raise typer.BadParameter(error.message, param_hint=parameter_name) from None


def _get_types(parameter: DeclaredParameter) -> set[Any]:
    """Return the members of the type's union, without their type arguments and without None."""
    return {get_origin(member) or member for member in parameter.member_types} - {NoneType}


def _list_choices(parameter: DeclaredParameter) -> list[str]:
    return [choice for member in parameter.member_types if get_origin(member) is Literal for choice in get_args(member)]


def get_display_name(parameter: DeclaredParameter) -> str:
    """Return an argument's metavar, or an option's first flag."""
    return (_is_positional(parameter) and _get_metavar(parameter)) or _list_flags(parameter)[0]


def _list_flags(parameter: DeclaredParameter) -> list[str]:
    return list(parameter.info.flags) or ["--" + parameter.name.replace("_", "-")]


def _is_positional(parameter: DeclaredParameter) -> bool:
    """A required parameter that names its flags is a required option."""
    return parameter.info.is_argument or (parameter.default is REQUIRED and not parameter.info.flags)


def _is_repeatable(parameter: DeclaredParameter) -> bool:
    return parameter.is_variadic or bool(_get_types(parameter) & {Iterable, Mapping})


def _get_typer_type(parameter: DeclaredParameter) -> Any:
    types = _get_types(parameter)
    if _is_repeatable(parameter):
        return {int: list[int], float: list[float]}.get(parameter.element_type, list[str])
    if types == {Literal}:
        return Literal[tuple(_list_choices(parameter))]
    if types & {str, os.PathLike, Any} or types == {int, Literal}:
        return str
    for value_type in (float, int, bool):
        if value_type in types:
            return value_type
    raise TypeError(f"the parameter {parameter.name!r} has the type {parameter.type}, which has no command-line form")


def _get_typer_default(parameter: DeclaredParameter) -> Any:
    """Return the default that the help shows. A variadic parameter is required unless it has a `default_text`.

    Typer builds a validator for each value but None, which takes time, so a default that is not shown is None.
    """
    if parameter.is_variadic:
        return None if parameter.info.default_text else REQUIRED
    return None if parameter.default is False or parameter.default in ((), "") else parameter.default


def _get_min_value(parameter: DeclaredParameter) -> float | None:
    info = parameter.info
    if info.none_is_unlimited:
        return 0
    return None if info.min == -math.inf else info.min


def _get_metavar(parameter: DeclaredParameter) -> str | None:
    """Typer adds the ellipsis of a repeatable argument."""
    types = _get_types(parameter)
    if parameter.info.metavar:
        return parameter.info.metavar.removesuffix("...")
    if Mapping in types:
        return "KEY=VALUE"
    if types == {Literal, Iterable}:
        return "|".join(_list_choices(parameter))
    if types == {int, Literal}:
        return "|".join(["N", *_list_choices(parameter)])
    return parameter.name.upper() if _is_positional(parameter) or _is_repeatable(parameter) else None


def _format_help(parameter: DeclaredParameter) -> str:
    sentences = [parameter.format_help("0")]
    if parameter.name == "limit" and parameter.default is None:
        sentences.append(f"The default on a terminal is {TERMINAL_ROW_LIMIT}.")
    if parameter.name == "where":
        sentences.append("Examples: genre=news, 'genre!=news', 'year>=2005', year=1945..2021.")
    if parameter.info.reads_stdin:
        sentences.append("A dash (-) reads standard input.")
    if _is_repeatable(parameter) and not _is_positional(parameter):
        sentences.append("Repeatable.")
    return " ".join(sentences)

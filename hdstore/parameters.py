"""Declares public functions. Each parameter is annotated once, with its help text and its bounds:

    @publish(command="tags", endpoint="tags", examples=["words.hd 'VB*'"])
    def tags(self, min_count: Annotated[int, Parameter("The minimum frequency.", min=0)] = 1) -> Listing: ...

Validation, the docstring, the command's options, the HTTP schema and the reference all follow from that.
"""

import functools
import inspect
import math
import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, cast, get_args, get_origin

import numpy as np

from hdstore.errors import MAX_COUNT, ArgumentError, check_count

Function = TypeVar("Function", bound=Callable[..., Any])
Interface = Literal["command", "api"]

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
Strings = str | Iterable[str]

PYTHON_ONLY: tuple[Interface, ...] = ()
NOT_IN_API: tuple[Interface, ...] = ("command",)

_TYPE_DESCRIPTIONS: dict[Any, str] = {
    bool: "True or False",
    float: "a number",
    str: "a string",
    os.PathLike: "a path",
    Mapping: "a mapping",
    Iterable: "a list",
}


@dataclass(frozen=True)
class Parameter:
    """The annotation of one public parameter. `help` names no flag, so that it suits every interface."""

    help: str
    min: float | None = None  # an integer is from 0 to `MAX_COUNT` by default, and unbounded if `min` is -inf
    max: float | None = None
    none_is_unlimited: bool = False  # the command line then writes None as 0
    default_text: str | None = None  # describes a default of None that depends on the data
    interfaces: tuple[Interface, ...] = ("command", "api")  # besides Python
    serves_links: bool = False  # the site's links need it, and people rarely do; it is listed last
    flags: tuple[str, ...] = ()  # on the command line; by default the name, with dashes
    metavar: str | None = None
    is_argument: bool = False  # positional on the command line although it has a default
    reads_stdin: bool = False  # on the command line, "-" stands for standard input
    single_valued: bool = False  # on the command line, a key of this mapping takes one value, not alternatives
    environment_variable: str | None = None  # supplies the option's value on the command line


Encoding = Annotated[str, Parameter("The encoding of the input.")]


class DeclaredParameter(NamedTuple):
    name: str
    type: Any
    default: Any  # `inspect.Parameter.empty` if it is required
    is_variadic: bool
    info: Parameter

    @property
    def member_types(self) -> tuple[Any, ...]:
        """The members of the type's union, or the type alone."""
        return get_args(self.type) if get_origin(self.type) in (Union, UnionType) else (self.type,)

    @property
    def element_type(self) -> Any:
        """T, if the type is `T | Iterable[T]` and T is a number or a choice; otherwise None."""
        first, *others = self.member_types
        is_scalar = first in (int, float) or get_origin(first) is Literal
        return first if is_scalar and others == [Iterable[first]] else None  # type: ignore[valid-type]

    def format_help(self, unlimited_value: str = "None") -> str:
        """Return the help text with its bounds and defaults, for an interface that writes None as `unlimited_value`."""
        info = self.info
        notes = [
            info.max is not None and f"At most {info.max:,}.",
            info.none_is_unlimited and f"{unlimited_value} for no limit.",
            info.default_text and f"By default, {info.default_text}.",
            info.serves_links and "It serves the site's links.",
        ]
        return " ".join([info.help, *(note for note in notes if note)])


class Declaration(NamedTuple):
    """What `publish` records about a function."""

    name: str
    description: str  # the docstring as written; its first paragraph is the summary
    parameters: list[DeclaredParameter]  # without `self`
    return_type: Any
    command: str | None
    endpoint: str | None  # the path under /api/
    examples: Sequence[str]  # of the command, without "hdstore NAME"

    def list_parameters(self, interface: Interface | None = None) -> list[DeclaredParameter]:
        """Return the parameters of one interface, or of Python, in the order in which they are documented."""
        parameters = [item for item in self.parameters if not interface or interface in item.info.interfaces]
        return sorted(parameters, key=lambda item: item.info.serves_links)


def publish(
    command: str | None = None, endpoint: str | None = None, examples: Sequence[str] = ()
) -> Callable[[Function], Function]:
    """Validate a function's arguments against its annotations, and add a docstring line for each parameter.

    A method of `Store` that names a `command` or an `endpoint` is also offered on the command line or over HTTP.
    """

    def decorate_function(function: Function) -> Function:
        signature = inspect.signature(function, eval_str=True)
        parameters = [declare_parameter(item) for name, item in signature.parameters.items() if name != "self"]
        description = inspect.cleandoc(function.__doc__ or "")
        declaration = Declaration(
            function.__name__, description, parameters, signature.return_annotation, command, endpoint, examples
        )
        checks = {item.name: _compile_check(item) for item in parameters}
        positional_checks = [
            checks.get(name, _accept_value)
            for name, item in signature.parameters.items()
            if item.kind is item.POSITIONAL_OR_KEYWORD
        ]

        @functools.wraps(function)
        def call_function(*arguments: Any, **keywords: Any) -> Any:
            checked = [check(value) for check, value in zip(positional_checks, arguments, strict=False)]
            keywords = {name: checks.get(name, _accept_value)(value) for name, value in keywords.items()}
            return function(*checked, *arguments[len(checked) :], **keywords)

        lines = "\n".join(f"{item.name}: {item.format_help()}" for item in declaration.list_parameters())
        call_function.__doc__ = f"{description}\n\n{lines}".rstrip()
        call_function.__dict__["declaration"] = declaration
        return cast(Function, call_function)

    return decorate_function


def declare_parameter(parameter: inspect.Parameter) -> DeclaredParameter:
    """Read an annotation of the form `Annotated[type, Parameter(...)]`."""
    if get_origin(parameter.annotation) is not Annotated:
        raise TypeError(f"the public parameter {parameter.name!r} has no Parameter annotation")
    value_type, *_, info = get_args(parameter.annotation)
    is_variadic = parameter.kind is parameter.VAR_POSITIONAL
    return DeclaredParameter(parameter.name, value_type, parameter.default, is_variadic, info)


def get_declaration(function: Callable[..., Any]) -> Declaration:
    return function.__dict__["declaration"]


def list_declarations(public_class: type) -> list[Declaration]:
    """Return those of a class's published methods, from its first base class to its last."""
    members = (member for base in public_class.__mro__ for member in vars(base).values())
    return [get_declaration(member) for member in members if "declaration" in getattr(member, "__dict__", ())]


def list_strings(name: str, value: Any) -> list[str]:
    """Return the strings of the argument `name`: one string or path, or any nesting of iterables of them."""
    if isinstance(value, str | os.PathLike):
        return [os.fsdecode(value)]
    if isinstance(value, bytes) or not isinstance(value, Iterable):
        raise ArgumentError(f"{name} must be a string, a path or a list of them, not {type(value).__name__}")
    return [text for item in value for text in list_strings(name, item)]


def list_values(value: Any) -> list[Any]:
    """Return the distinct values of an argument that is one value or an iterable of them, in order."""
    return list(dict.fromkeys(value)) if _is_collection(value) else [value]


def _is_collection(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str | bytes)


def _accept_value(value: Any) -> Any:
    return value


def _compile_check(parameter: DeclaredParameter) -> Callable[[Any], Any]:
    """Return a function that validates a value, and returns it with any NumPy scalar converted.

    Unless the parameter has an `element_type`, the elements of an iterable are checked by whoever reads them, as is a
    value of a type that has no rule here.
    """
    name = parameter.name
    if parameter.element_type:
        return _compile_list_check(parameter)
    info = parameter.info
    members = parameter.member_types
    choices = [choice for member in members if get_origin(member) is Literal for choice in get_args(member)]
    types = {get_origin(member) or member for member in members} - {Literal}
    if not types <= {NoneType, int, *_TYPE_DESCRIPTIONS}:
        return _accept_value
    classes = tuple(types - {bool, int, float})

    def check_value(value: Any) -> Any:
        if (isinstance(value, classes) and not isinstance(value, bytes)) or (
            isinstance(value, str) and value in choices
        ):
            return value
        if int in types:
            max_value = info.max or (math.inf if info.min == -math.inf else MAX_COUNT)
            check_count(name, value, info.min or 0, required=True, max_value=max_value)
            return operator.index(value)
        if bool in types and isinstance(value, int | np.bool_) and value in (False, True):
            return bool(value)
        if float in types and isinstance(value, Real) and not isinstance(value, bool):
            if info.min is not None and not float(value) >= info.min:
                raise ArgumentError(f"{name} must be a number of at least {info.min:g}, not {value!r}")
            if info.max is not None and float(value) > info.max:
                raise ArgumentError(f"{name} must be at most {info.max:g}, not {value!r}")
            return value
        if choices:
            raise ArgumentError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        expected = " or ".join(text for kind, text in _TYPE_DESCRIPTIONS.items() if kind in types)
        raise ArgumentError(f"{name} must be {expected}, not {type(value).__name__}")

    return check_value


def _compile_list_check(parameter: DeclaredParameter) -> Callable[[Any], list[Any]]:
    check_element = _compile_check(parameter._replace(type=parameter.element_type))

    def check_elements(value: Any) -> list[Any]:
        if elements := list(map(check_element, value if _is_collection(value) else [value])):
            return elements
        raise ArgumentError(f"{parameter.name} must have at least one value")

    return check_elements

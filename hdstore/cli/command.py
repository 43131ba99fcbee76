"""Builds a command from a method's declaration, and runs it.

A method of `Store` with `@publish(command=...)` needs no code here. A command has a handler only if it needs its own
output or extra options; see `register_handler`.
"""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar, cast

import typer

import hdstore
from hdstore.cli import options
from hdstore.cli.output import Output, OutputFormat, format_choice, select_output_format
from hdstore.cli.process import get_interrupt_status, print_diagnostic
from hdstore.cli.progress import TerminalProgress
from hdstore.error_table import Invocation, format_command_hint
from hdstore.parameters import (
    Declaration,
    DeclaredParameter,
    Parameter,
    declare_parameter,
    get_declaration,
    list_declarations,
)
from hdstore.resources import ResourceOptions, parse_size
from hdstore.store import Store
from hdstore.store.empty_results import explain_empty_result

HandlerFunction = TypeVar("HandlerFunction", bound=Callable[..., Output | None])

_CREATE_DECLARATION = get_declaration(hdstore.create)
_PATH_PARAMETER, *_RESOURCE_PARAMETERS = get_declaration(hdstore.open).list_parameters("command")
_SETTING_PARAMETERS = [
    parameter
    for parameter in _CREATE_DECLARATION.list_parameters("command")
    if parameter not in (_PATH_PARAMETER, *_RESOURCE_PARAMETERS)
]
_STORE_PARAMETER = _PATH_PARAMETER._replace(name="store")  # some methods have their own parameter `path`
_JSON_PARAMETER = DeclaredParameter("json", bool, False, False, Parameter("Write JSON."))
_CSV_PARAMETER = DeclaredParameter("csv", bool, False, False, Parameter("Write CSV."))


class ShellSession(NamedTuple):
    """The store that the shell keeps open, and the options with which it was opened."""

    store: Store
    resources: ResourceOptions


@dataclass
class CommandCall:
    """One run of a command: its converted arguments, and its store, which is opened on first use."""

    command: "Command"
    given_values: dict[str, Any]  # of the parameters that the command line gives, before conversion
    path: Path
    resources: ResourceOptions
    shell_store: Store | None
    exit_stack: ExitStack  # closed after the output is written, because lazy rows need the open store
    last_query: tuple[Callable[..., Any], dict[str, Any], Any] | None = None  # a method, its arguments and its result

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """The arguments of the command's method."""
        return self.convert_values(self.command.method_parameters)

    @cached_property
    def store(self) -> Store:
        return self.shell_store or self.exit_stack.enter_context(hdstore.open(self.path, **self.resources))

    def convert_values(self, parameters: Iterable[DeclaredParameter]) -> dict[str, Any]:
        values = self.given_values
        return {
            item.name: options.convert_value(item, values[item.name])
            if item.name in values
            else options.get_default_value(item)
            for item in parameters
        }

    def get_given_settings(self) -> dict[str, Any]:
        """Return the arguments of `hdstore.create` that the command line gives."""
        return self.convert_values(item for item in self.command.setting_parameters if item.name in self.given_values)

    def open_or_create(self, settings: Mapping[str, Any]) -> AbstractContextManager[Store]:
        """An existing store must have the `settings`. A new store is deleted again if it stays empty."""
        if self.shell_store and not settings:
            return nullcontext(self.shell_store)
        return hdstore.open_or_create(self.path, settings, **self.resources)

    def run(self, **overrides: Any) -> Any:
        """Call the command's method with `arguments`, to which `overrides` are applied."""
        assert self.command.declaration
        return self.run_method(getattr(self.store, self.command.declaration.name), **overrides)

    def run_method(self, method: Callable[..., Any], /, **overrides: Any) -> Any:
        """Call a store's published method with those of `arguments` that it declares, and with `overrides`."""
        parameters = get_declaration(method).parameters
        keywords = {item.name: self.arguments[item.name] for item in parameters if item.name in self.arguments}
        keywords |= overrides
        positional_values = []
        for index, parameter in enumerate(parameters):
            if parameter.is_variadic:
                positional_values = [keywords.pop(item.name, item.default) for item in parameters[:index]]
                positional_values += keywords.pop(parameter.name, ())
        result = method(*positional_values, **keywords)
        if self.command.declaration and self.command.declaration.endpoint:  # which is read-only
            self.last_query = method, keywords, result
        return result

    def describe_empty_result(self) -> str:
        """Name the options without which the last query has a result. Return "" if it has one, or if there are none."""
        if not self.last_query:
            return ""
        with cast(TerminalProgress, self.resources["progress"]).mute_notices():
            causes = explain_empty_result(*self.last_query)
        names = {item.name: options.get_display_name(item) for item in self.command.list_parameters()}
        texts = []
        for parameters, count in causes:
            amount = "are results" if count is None else "is 1 result" if count == 1 else f"are {count:,} results"
            texts.append(f"without {' and '.join(names[name] for name in parameters)}, there {amount}")
        return "; ".join(texts)

    def format_error(self, error: BaseException) -> str:
        """Return the error's message, followed by its command-line hint."""
        if isinstance(error, MemoryError):
            return "out of memory; try a lower --memory"
        if not isinstance(error, hdstore.HdstoreError):
            return str(error)
        command = self.command
        values = {
            item.name: self.given_values.get(item.name, False if item.default is False else None)
            for item in (*command.method_parameters, *command.setting_parameters, *command.handler_parameters)
        }
        hint = format_command_hint(error.code, error.values, Invocation(command.name, str(self.path), values))
        return f"{error.message}; {hint}" if hint else error.message


def _run_method(call: CommandCall) -> Output:
    return Output.from_result(call.run())


class Handler(NamedTuple):
    """What a command adds to its method's declaration.

    function: takes a `CommandCall`, and then the command's extra options, each annotated with a `Parameter`. One that
        has the name of a method's parameter replaces it. The docstring, if any, is added to the help.
    has_rows: whether the command accepts --csv.
    has_settings: whether the command accepts the settings of `hdstore.create`.
    defaults: by parameter name, the defaults that differ on the command line; `options.REQUIRED` for none. If "store"
        has the default None, a temporary directory is used.
    examples: those of a command that has no method.
    """

    function: Callable[..., Output | None] = _run_method
    has_rows: bool = True
    has_settings: bool = False
    defaults: Mapping[str, Any] = MappingProxyType({})
    examples: Sequence[str] = ()


_HANDLERS: dict[str, Handler] = {}


def register_handler(command_name: str, **attributes: Any) -> Callable[[HandlerFunction], HandlerFunction]:
    """Make the decorated function the handler of a command. `attributes` are the other fields of `Handler`."""

    def register_function(function: HandlerFunction) -> HandlerFunction:
        _HANDLERS[command_name] = Handler(function, **attributes)
        return function

    return register_function


@dataclass
class Command:
    name: str
    declaration: Declaration | None  # None if the handler calls no single method
    handler: Handler

    @cached_property
    def handler_parameters(self) -> list[DeclaredParameter]:
        _, *parameters = inspect.signature(self.handler.function, eval_str=True).parameters.values()
        return list(map(declare_parameter, parameters))

    @cached_property
    def method_parameters(self) -> list[DeclaredParameter]:
        """The parameters of `hdstore.create` are not among them: they are the store, its settings and resources."""
        if self.declaration is None or self.declaration is _CREATE_DECLARATION:
            return []
        return self._adapt_parameters(self.declaration.list_parameters("command"))

    @cached_property
    def setting_parameters(self) -> list[DeclaredParameter]:
        return self._adapt_parameters(_SETTING_PARAMETERS) if self.handler.has_settings else []

    @cached_property
    def resource_parameters(self) -> list[DeclaredParameter]:
        """A method's own parameter, such as a search's `timeout`, replaces the resource option of its name."""
        own_names = {item.name for item in self.method_parameters}
        return [item for item in self._adapt_parameters(_RESOURCE_PARAMETERS) if item.name not in own_names]

    def list_parameters(self) -> list[DeclaredParameter]:
        """Return every argument and option, in help order."""
        parameters = [
            *self._adapt_parameters([_STORE_PARAMETER]),
            *self.method_parameters,
            *self.setting_parameters,
            *self.handler_parameters,
            _JSON_PARAMETER,
            *([_CSV_PARAMETER] if self.handler.has_rows else []),
            *self.resource_parameters,
        ]
        return sorted(parameters, key=lambda item: item.info.serves_links)

    def format_help(self) -> str:
        """Return the method's summary, the handler's docstring and the examples."""
        summary = self.declaration.description.partition("\n\n")[0] if self.declaration else ""
        examples = self.declaration.examples if self.declaration else self.handler.examples
        paragraphs = [summary, inspect.getdoc(self.handler.function)]
        if examples:
            heading = "Examples:" if len(examples) > 1 else "Example:"
            lines = [f"  hdstore {self.name} {example}".rstrip() for example in examples]
            paragraphs.append("\n".join(["\b", heading, *lines]))  # \b stops typer from rewrapping the paragraph
        return "\n\n".join(filter(None, paragraphs))

    def build_callback(self) -> Callable[..., None]:
        """Return a function with the signature from which typer builds the command."""

        def run_callback(typer_context: typer.Context, **values: Any) -> None:
            sources = {name: typer_context.get_parameter_source(name) for name in values}
            given_values = {
                name: values[name] for name, source in sources.items() if source and source.name != "DEFAULT"
            }
            raise typer.Exit(self._run_command(typer_context.obj, given_values))

        parameters = [
            inspect.Parameter("typer_context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context),
            *map(options.build_typer_parameter, self.list_parameters()),
        ]
        run_callback.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run_callback.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run_callback

    def _adapt_parameters(self, parameters: Iterable[DeclaredParameter]) -> list[DeclaredParameter]:
        """Apply the handler's `defaults`, and omit the parameters that its own replace."""
        replaced_names = {item.name for item in self.handler_parameters}
        defaults = self.handler.defaults
        return [
            options.replace_default(item, defaults[item.name]) if item.name in defaults else item
            for item in parameters
            if item.name not in replaced_names
        ]

    def _run_command(self, session: ShellSession | None, given_values: dict[str, Any]) -> int:
        """Errors are caught here, because typer discards an interrupt's notes and exits 1 on a closed pipe."""
        output_format = select_output_format(_JSON_PARAMETER.name in given_values, _CSV_PARAMETER.name in given_values)
        call = self._prepare_call(session, given_values)
        try:
            with call.exit_stack:
                if _STORE_PARAMETER.name not in given_values:
                    import tempfile

                    call.path = Path(call.exit_stack.enter_context(tempfile.TemporaryDirectory()), f"{self.name}.hd")
                output = self.handler.function(call, **call.convert_values(self.handler_parameters))
                if output:
                    self._write_output(call, output, output_format)
                sys.stdout.flush()
                return output.exit_status if output else 0
        except BrokenPipeError:
            return 0
        except (hdstore.HdstoreError, OSError, MemoryError, KeyboardInterrupt) as error:
            is_interrupt = isinstance(error, KeyboardInterrupt)
            print_diagnostic("interrupted" if is_interrupt else f"error: {call.format_error(error)}")
            for note in getattr(error, "__notes__", ()):
                print_diagnostic(note)
            return get_interrupt_status(error) if is_interrupt else 1

    def _prepare_call(self, session: ShellSession | None, given_values: dict[str, Any]) -> CommandCall:
        """A shell's command uses the shell's store, unless it has its own resource options."""
        overrides = {
            item.name: given_values[item.name] for item in self.resource_parameters if item.name in given_values
        }
        if "memory" in overrides:
            with options.report_as_usage_error("--memory"):
                overrides["memory"] = parse_size(overrides["memory"])
        inherited = session.resources if session else {"progress": TerminalProgress()}
        resources = cast(ResourceOptions, {**inherited, **overrides})
        path = Path(given_values.get(_STORE_PARAMETER.name, ""))
        shell_store = session.store if session and not overrides else None
        return CommandCall(self, given_values, path, resources, shell_store, ExitStack())

    def _write_output(self, call: CommandCall, output: Output, output_format: OutputFormat) -> None:
        output.write(output_format, call.describe_empty_result())
        choices = output.list_unreported_choices(output_format)
        messages = [format_choice(choice, call.store.settings, call.arguments) for choice in choices]
        for message in dict.fromkeys(filter(None, messages)):
            print_diagnostic(message)


def list_commands() -> list[Command]:
    """Return a command for each declaration that names one, and for each other handler."""
    declarations = {item.command: item for item in (_CREATE_DECLARATION, *list_declarations(Store)) if item.command}
    names = dict.fromkeys([*declarations, *_HANDLERS])
    return [Command(name, declarations.get(name), _HANDLERS.get(name) or Handler()) for name in names]

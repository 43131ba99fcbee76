"""The `command` decorator. It adds what all commands share: the store, the common options and error reporting."""

import inspect
import sys
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar, cast

import typer

import hdstore
from hdstore.cli import options
from hdstore.cli.output import Output, select_format
from hdstore.cli.progress import TerminalProgress
from hdstore.cli.signals import get_interrupt_status
from hdstore.cli.streams import format_error, print_diagnostic
from hdstore.error_table import Invocation
from hdstore.resources import ResourceOptions
from hdstore.store import Store

Handler = TypeVar("Handler", bound=Callable[..., Output | None])

DEFAULT: Any = object()  # as a parameter's default: use that of the same parameter of the command's `method`
_RESOURCE_OPTIONS = {"workers": options.Workers, "memory": options.Memory, "timeout": options.Timeout}


class ShellSession(NamedTuple):
    """The store that the shell keeps open, and the options with which it was opened."""

    store: Store
    resources: ResourceOptions


@dataclass
class StoreLocation:
    """A store that is not open yet, and may not exist."""

    path: Path
    resources: ResourceOptions
    shell_store: Store | None = None

    def open(self) -> AbstractContextManager[Store]:
        return nullcontext(self.shell_store) if self.shell_store else hdstore.open(self.path, **self.resources)

    def open_or_create(self, settings: dict[str, Any]) -> AbstractContextManager[Store]:
        """An existing store must have the `settings`. A new store is deleted again if it stays empty."""
        if self.shell_store and not settings:
            return self.open()
        return hdstore.open_or_create(self.path, settings, **self.resources)


@dataclass
class Command:
    name: str
    handler: Callable[..., Output | None]
    method: Callable[..., Any] | None
    has_rows: bool
    optional_store: bool

    def build_callback(self) -> Callable[..., None]:
        """Return a function with the signature and docstring from which typer builds the command."""
        store_parameter, *parameters = inspect.signature(self.handler, eval_str=True).parameters.values()

        def callback(context: typer.Context, **arguments: Any) -> None:
            raise typer.Exit(self._run_handler(context.obj, store_parameter.annotation is Store, arguments))

        store_type = Annotated[Path | None, typer.Argument(metavar="STORE", help="The store's directory.")]
        required = inspect.Parameter.empty
        declarations = [
            ("context", typer.Context, required),
            ("store_path", store_type, None if self.optional_store else required),
            *((parameter.name, parameter.annotation, self._get_default(parameter)) for parameter in parameters),
            ("as_json", options.Json, False),
            *([("as_csv", options.Csv, False)] if self.has_rows else []),
            *((name, annotation, None) for name, annotation in self._get_resource_options().items()),
        ]
        callback.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
                for name, annotation, default in declarations
            ]
        )
        callback.__annotations__ = {name: annotation for name, annotation, _ in declarations}
        # A \b line stops typer from rewrapping the paragraph.
        callback.__doc__ = inspect.cleandoc(self.handler.__doc__ or "").replace("\nExample", "\n\b\nExample")
        return callback

    def _get_resource_options(self) -> dict[str, Any]:
        """A handler's own parameter replaces the resource option of its name."""
        own_names = inspect.signature(self.handler).parameters
        return {name: annotation for name, annotation in _RESOURCE_OPTIONS.items() if name not in own_names}

    def _get_default(self, parameter: inspect.Parameter) -> Any:
        if parameter.default is DEFAULT and self.method:
            return inspect.signature(self.method).parameters[parameter.name].default
        return parameter.default

    def _run_handler(self, session: ShellSession | None, opens_store: bool, arguments: dict[str, Any]) -> int:
        """Errors are caught here, because typer discards an interrupt's notes and exits 1 on a closed pipe."""
        output_format = select_format(arguments.pop("as_json"), arguments.pop("as_csv", False))
        overrides = {name: value for name in self._get_resource_options() if (value := arguments.pop(name)) is not None}
        inherited = session.resources if session else {"progress": TerminalProgress()}
        resources = cast(ResourceOptions, {**inherited, **overrides})
        path = arguments.pop("store_path")
        try:
            with ExitStack() as stack:
                path = path or Path(stack.enter_context(tempfile.TemporaryDirectory()), f"{self.name}.hd")
                location = StoreLocation(path, resources, session.store if session and not overrides else None)
                output = self.handler(stack.enter_context(location.open()) if opens_store else location, **arguments)
                if output:
                    output.write(output_format)  # lazy rows need the open store
                sys.stdout.flush()
                return output.exit_status if output else 0
        except BrokenPipeError:
            return 0
        except (hdstore.HdstoreError, OSError, MemoryError, KeyboardInterrupt) as error:
            interrupted = isinstance(error, KeyboardInterrupt)
            message = format_error(error, Invocation(self.name, str(path), arguments))
            for line in ["interrupted" if interrupted else f"error: {message}", *getattr(error, "__notes__", ())]:
                print_diagnostic(line)
            return get_interrupt_status(error) if interrupted else 1


COMMANDS: dict[str, Command] = {}


def command(
    name: str, method: Callable[..., Any] | None = None, *, has_rows: bool = True, optional_store: bool = False
) -> Callable[[Handler], Handler]:
    """Register a handler as the command `name`.

    The handler's first parameter is an open `Store` or a `StoreLocation`; the others are typer parameters. Its
    docstring is the help text, and ends with an example.

    method: the function that the command calls, from which each `DEFAULT` is read.
    has_rows: whether the command accepts --csv.
    optional_store: whether STORE may be omitted, in which case the location is in a temporary directory.
    """

    def register_handler(handler: Handler) -> Handler:
        COMMANDS[name] = Command(name, handler, method, has_rows, optional_store)
        return handler

    return register_handler

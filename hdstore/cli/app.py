"""Builds the typer application, and runs one command line."""

import re
import sys
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from hdstore.cli import handlers  # noqa: F401  # importing them registers them
from hdstore.cli.command import Command, ShellSession, list_commands
from hdstore.cli.process import print_diagnostic
from hdstore.errors import MAX_COUNT

_NEGATIVE_NUMBER = re.compile(r"-[0-9]+")
_HELP_ORDER = """
    demo init import sources remove merge upsert get delete documents set-metadata
    analogy similar similarity senses search evaluate export plot
    sketch compare sentences grep count keywords words tags paths contexts
    probe fill encode experiment shell serve info reindex verify compact backup
""".split()  # noqa: SIM905


class _StrictCommand(TyperCommand):
    """Rejects a repeated single-valued option, and a count that exceeds 64 bits."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.ignore_unknown_options = any(map(_NEGATIVE_NUMBER.fullmatch, args))  # so that the path -1 is an argument
        _, _, occurrences = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(occurrences).items():
            if count > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                ctx.fail(f"Option {' / '.join(option.opts)} takes one value, but was given {count} times.")
        remaining = super().parse_args(ctx, args)
        for parameter in self.params:
            value = ctx.params.get(parameter.name)
            if isinstance(value, int) and value > MAX_COUNT and getattr(parameter, "min", None) is not None:
                raise typer.BadParameter(f"must be at most {MAX_COUNT:,}", ctx, param_hint=parameter.opts)
        return remaining


def load_commands() -> dict[str, Command]:
    """Return the commands by name, in help order. Those that `_HELP_ORDER` omits come last."""
    commands = {command.name: command for command in list_commands()}
    return {name: commands[name] for name in [*_HELP_ORDER, *commands] if name in commands}


def build_app(commands: Iterable[Command]) -> typer.Typer:
    app = typer.Typer(
        help="Word vectors that know syntax: import treebanks, then query them. Try `hdstore demo`.",
        epilog="Put -- before a word that starts with a dash.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_declare_global_options)
    for command in commands:
        app.command(command.name, cls=_StrictCommand, help=command.format_help())(command.build_callback())
    return app


def run_command_line(arguments: list[str], session: ShellSession | None = None) -> int:
    """Run one command line, and return its exit status."""
    if any("\0" in argument for argument in arguments):
        print_diagnostic("error: an argument contains a NUL character")
        return 2
    commands = load_commands()
    # Typer takes longer to build every command than most take to run, so build only the requested one.
    app = build_app([commands[arguments[0]]] if arguments and arguments[0] in commands else commands.values())
    try:
        app(arguments, prog_name="hdstore", obj=session)
    except SystemExit as exit_request:
        return exit_request.code if isinstance(exit_request.code, int) else 0
    except OSError as error:  # from writing the help or a usage error
        print_diagnostic(f"error: {error}")
        return 1
    return 0


def _print_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        sys.stdout.write(f"hdstore {version('hdstore')}\n")
        raise typer.Exit


def _declare_global_options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Declare the options that precede the command name."""

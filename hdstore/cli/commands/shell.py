"""The shell: the same commands, on one open store."""

import shlex
import sys
from collections.abc import Iterator

from hdstore.cli.app import load_commands, run_command_line
from hdstore.cli.command import ShellSession, StoreLocation, command
from hdstore.cli.signals import TERMINATION_STATUSES, Terminated
from hdstore.cli.streams import print_diagnostic
from hdstore.store import Store

_EXCLUDED_COMMANDS = {"demo", "init", "serve", "shell"}


@command("shell", has_rows=False)
def run_shell(location: StoreLocation) -> None:
    """Run commands on one open store, with history and completion.

    Example:
      hdstore shell words.hd
    """
    names = sorted(set(load_commands()) - _EXCLUDED_COMMANDS)
    with location.open() as store:
        session = ShellSession(store, location.resources)
        for line in _read_lines(store, names):
            try:
                name, *arguments = _split_line(line) or [""]
            except ValueError as error:
                print_diagnostic(f"error: {error}")
                continue
            if name in ("quit", "exit"):
                break
            if name in names:
                exit_status = run_command_line([name, str(store.path), *arguments], session)
                if exit_status in TERMINATION_STATUSES:
                    raise Terminated(exit_status)
            elif name == "help" and arguments and arguments[0] in names:
                run_command_line([arguments[0], "--help"])
            elif name == "help":
                print(f"Commands, without their STORE: {', '.join(names)}. Also help COMMAND, and quit.")
            elif name:
                print_diagnostic(f"error: the shell has no command {name!r}; try help")
            sys.stdout.flush()


def _split_line(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:  # an unmatched apostrophe is part of a word, as in n't
        lexer = shlex.shlex(line, posix=True)
        lexer.whitespace_split = True
        lexer.commenters = ""
        lexer.quotes = '"'
        return list(lexer)


def _read_lines(store: Store, names: list[str]) -> Iterator[str]:
    if not sys.stdin.isatty():
        return (line.removeprefix("\ufeff") for line in sys.stdin)
    from hdstore.cli.prompt import prompt_lines

    return prompt_lines(store, [*names, "help", "quit"])

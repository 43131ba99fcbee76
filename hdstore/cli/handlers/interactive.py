"""The commands that call no single method: the server and the shell."""

import math
import sys
from collections.abc import Iterator
from typing import Annotated

from typer import BadParameter

from hdstore.cli.command import CommandCall, ShellSession, list_commands, register_handler
from hdstore.cli.process import TERMINATION_STATUSES, Terminated, print_diagnostic
from hdstore.cli.shell_words import split_line
from hdstore.errors import import_optional
from hdstore.parameters import Parameter
from hdstore.store import Store

_M_ARENA_MAX = -8  # from malloc.h
_EXCLUDED_SHELL_COMMANDS = {"demo", "init", "serve", "shell"}


@register_handler("serve", has_rows=False, examples=["words.hd"])
def serve_store(
    call: CommandCall,
    host: Annotated[str, Parameter("The address to listen on. Any but loopback requires a token.")] = "127.0.0.1",
    port: Annotated[int, Parameter("The port; 0 for any free one.", min=0, max=65535)] = 8377,
    token: Annotated[
        str | None, Parameter("The access token; generated if one is required.", environment_variable="HDSTORE_TOKEN")
    ] = None,
    query_timeout: Annotated[float, Parameter("The seconds that one request may take.")] = 30,
) -> None:
    """Serve a read-only web site and JSON API, and print its address."""
    if not 0 < query_timeout < math.inf:
        raise BadParameter(f"expected a positive number of seconds, not {query_timeout}", param_hint="--query-timeout")
    for module in ("fastapi", "jinja2", "uvicorn"):
        import_optional(module, "web")
    from hdstore.server.site import open_site

    _limit_malloc_arenas()
    with open_site(call.path, call.resources, host, port, token, query_timeout) as site:
        print_diagnostic(f"serving {call.path}; press Ctrl-C to stop")
        print(site.url, flush=True)
        site.serve()


@register_handler("shell", has_rows=False, examples=["words.hd"])
def run_shell(call: CommandCall) -> None:
    """Run commands on one open store, with history and completion."""
    from hdstore.cli.app import run_command_line  # it imports this module

    names = sorted({command.name for command in list_commands()} - _EXCLUDED_SHELL_COMMANDS)
    session = ShellSession(call.store, call.resources)
    for line in _read_lines(call.store, names):
        try:
            name, *arguments = split_line(line) or [""]
        except ValueError as error:
            print_diagnostic(f"error: {error}")
            continue
        if name in ("quit", "exit"):
            break
        if name in names:
            exit_status = run_command_line([name, str(call.store.path), *arguments], session)
            if exit_status in TERMINATION_STATUSES:
                raise Terminated(exit_status)
        elif name == "help" and arguments and arguments[0] in names:
            run_command_line([arguments[0], "--help"])
        elif name == "help":
            print(f"Commands, without their STORE: {', '.join(names)}. Also help COMMAND, and quit.")
        elif name:
            print_diagnostic(f"error: the shell has no command {name!r}; try help")
        sys.stdout.flush()


def _limit_malloc_arenas() -> None:
    """glibc keeps freed memory in an arena for each thread, which nearly doubles the size of a busy server."""
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _read_lines(store: Store, names: list[str]) -> Iterator[str]:
    if not sys.stdin.isatty():
        return (line.removeprefix("\ufeff") for line in sys.stdin)
    from hdstore.cli.prompt import prompt_lines

    return prompt_lines(store, [*names, "help", "quit"])

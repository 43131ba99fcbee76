"""The standard streams: their encoding, and what happens when they are closed."""

import io
import os
import sys
from contextlib import suppress

from hdstore.error_table import Invocation, format_command_hint
from hdstore.errors import HdstoreError
from hdstore.results.listing import escape_controls


def prepare_standard_streams() -> None:
    """Use UTF-8 for files and pipes under any locale, and replace each closed stream by the null device.

    The null device also occupies the closed descriptor, which a store's file could otherwise receive.
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
        stream = getattr(sys, name)
        if isinstance(stream, io.TextIOWrapper):
            errors = "surrogateescape" if mode == "r" else "backslashreplace"
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors=errors)


def flush_standard_streams() -> None:
    """Discard output that cannot be written, which the interpreter would otherwise report at exit."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_diagnostic(message: str) -> None:
    """Print one line to standard error. A failure to write it does not stop the command."""
    with suppress(OSError):
        print(f"hdstore: {escape_controls(message)}", file=sys.stderr)


def read_text_argument(argument: str) -> str:
    """Return `argument`, or all of standard input if it is "-"."""
    return sys.stdin.buffer.read().decode(errors="surrogateescape") if argument == "-" else argument


def format_error(error: BaseException, invocation: Invocation) -> str:
    """Return the error's message, followed by its command-line hint."""
    if isinstance(error, MemoryError):
        return "out of memory; try a lower --memory"
    if not isinstance(error, HdstoreError):
        return str(error)
    text = format_command_hint(error.code, error.values, invocation)
    return f"{error.message}; {text}" if text else error.message

"""The process's standard streams and signals."""

import io
import os
import signal
import sys
from contextlib import suppress
from types import FrameType

from hdstore.results.listing import escape_controls

_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
TERMINATION_STATUSES = {128 + number for number in _SIGNALS}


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


class Terminated(KeyboardInterrupt):
    """An interrupt that also ends the shell."""

    def __init__(self, exit_status: int) -> None:
        self.exit_status = exit_status


def install_signal_handlers() -> None:
    """Make SIGTERM and SIGHUP unwind the stack as Ctrl-C does, so that temporary files are deleted.

    A signal that is ignored, as under nohup, stays ignored.
    """
    for number in _SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _raise_terminated)


def get_interrupt_status(interrupt: BaseException) -> int:
    return interrupt.exit_status if isinstance(interrupt, Terminated) else 128 + signal.SIGINT


def _raise_terminated(number: int, frame: FrameType | None) -> None:
    raise Terminated(128 + number)

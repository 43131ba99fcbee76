"""The command line. Its commands follow from the declarations of `Store`'s methods; see `command.py`."""

import gc
import sys

from hdstore.cli.app import run_command_line
from hdstore.cli.process import flush_standard_streams, install_signal_handlers, prepare_standard_streams

__all__ = ["main"]


def main() -> None:
    prepare_standard_streams()
    install_signal_handlers()
    gc.set_threshold(100_000)  # at the default threshold, collections take a third of the libraries' import time
    exit_status = run_command_line(sys.argv[1:])
    flush_standard_streams()
    gc.freeze()  # skip the collection at exit
    sys.exit(exit_status)

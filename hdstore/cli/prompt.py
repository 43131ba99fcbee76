"""The shell's prompt: history, and completion of commands and words."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import typer
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory

from hdstore.cli.process import Terminated
from hdstore.cli.shell_words import quote_word
from hdstore.results.listing import escape_controls
from hdstore.store import Store

_MAX_COMPLETION_COUNT = 50


class StoreCompleter(Completer):
    def __init__(self, store: Store, commands: list[str]) -> None:
        self._store = store
        self._commands = commands

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        preceding_text, _, prefix = document.text_before_cursor.lstrip().rpartition(" ")
        if preceding_text in ("", "help"):
            choices = [name for name in self._commands if name.startswith(prefix)]
        else:
            choices = [row.word for row in self._store.complete_word(prefix, limit=_MAX_COMPLETION_COUNT)]
        for choice in choices:
            yield Completion(quote_word(choice), -len(prefix), escape_controls(choice))


def _open_history() -> History:
    """The history is private to the user, so it is kept outside the store, which may be shared."""
    path = Path(typer.get_app_dir("hdstore"), "history")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    except OSError:
        return InMemoryHistory()
    return FileHistory(path)


def prompt_lines(store: Store, commands: list[str]) -> Iterator[str]:
    completer = StoreCompleter(store, commands)
    session = PromptSession[str](history=_open_history(), completer=completer, complete_while_typing=False)
    print("Type help for the commands. Tab completes, and Ctrl-D exits.")
    with suppress(EOFError):
        while True:
            try:
                line = session.prompt(f"{escape_controls(store.path.name)}> ")
            except Terminated:
                raise
            except KeyboardInterrupt:
                continue
            yield line

"""Progress bars on a terminal."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hdstore.cli.process import print_diagnostic
from hdstore.progress import Advance, Progress
from hdstore.results.listing import escape_controls

_DISPLAY_DELAY_SECONDS = 0.3
_REFRESH_INTERVAL_SECONDS = 0.1


@dataclass(eq=False)
class _Task:
    label: str
    total: float | None
    completed: float = 0.0

    def advance(self, amount: float) -> None:
        self.completed += amount


class TerminalProgress(Progress):
    """Draws a bar for the innermost task, once the outermost has run for `_DISPLAY_DELAY_SECONDS`."""

    def __init__(self) -> None:
        self._tasks: list[_Task] = []
        self._is_muted = False

    def notice(self, message: str) -> None:
        if not self._is_muted:
            print_diagnostic(message)

    @contextmanager
    def mute_notices(self) -> Iterator[None]:
        self._is_muted = True
        try:
            yield
        finally:
            self._is_muted = False

    @contextmanager
    def task(self, label: str, total: float | None) -> Iterator[Advance]:
        task = _Task(label, total)
        finished = threading.Event()
        display_thread = threading.Thread(target=self._draw_until, args=[finished], daemon=True)
        self._tasks.append(task)
        if len(self._tasks) == 1 and sys.stderr.isatty():
            display_thread.start()
        try:
            yield task.advance
        finally:
            finished.set()
            if display_thread.is_alive():
                display_thread.join()
            self._tasks.remove(task)

    def _draw_until(self, finished: threading.Event) -> None:
        start_time = time.monotonic()
        if finished.wait(_DISPLAY_DELAY_SECONDS):
            return
        from rich import progress
        from rich.console import Console

        label_column = progress.TextColumn("{task.description}", markup=False)
        columns = label_column, progress.BarColumn(), progress.TaskProgressColumn()
        with progress.Progress(
            *columns, console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False
        ) as display:
            bar = display.add_task("")
            displayed_task = None
            while not finished.is_set():
                task = self._tasks[-1]
                if task is not displayed_task:  # rich cannot reset a bar's total to None
                    display.remove_task(bar)
                    bar = display.add_task("", total=task.total)
                    displayed_task = task
                description = f"{escape_controls(task.label)} ({time.monotonic() - start_time:.0f} s)"
                display.update(bar, description=description, completed=task.completed, refresh=True)
                finished.wait(_REFRESH_INTERVAL_SECONDS)

"""Collects the store's progress events, for the pages that wait for an index."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

from hdstore.cancellation import check_cancelled
from hdstore.progress import Advance, Progress

request_notices: ContextVar[list[str]] = ContextVar("request_notices")


@contextmanager
def discard_notices() -> Iterator[None]:
    token = request_notices.set([])
    try:
        yield
    finally:
        request_notices.reset(token)


class TaskStatus(NamedTuple):
    label: str
    fraction: float | None  # None if the total is unknown
    seconds: float


@dataclass(eq=False)
class _Task:
    label: str
    total: float | None
    completed: float = 0
    start_time: float = field(default_factory=time.monotonic)

    def get_status(self) -> TaskStatus:
        fraction = min(self.completed / self.total, 1.0) if self.total else None
        return TaskStatus(self.label, fraction, time.monotonic() - self.start_time)


class ProgressMonitor(Progress):
    """Records the running tasks. A notice goes to the request that caused it, or else to standard error."""

    def __init__(self) -> None:
        self._tasks: list[_Task] = []

    @contextmanager
    def task(self, label: str, total: float | None) -> Iterator[Advance]:
        task = _Task(label, total)

        def advance(amount: float) -> None:
            check_cancelled()
            task.completed += amount

        self._tasks.append(task)
        try:
            yield advance
        finally:
            self._tasks.remove(task)

    def notice(self, message: str) -> None:
        if (notices := request_notices.get(None)) is None:
            super().notice(message)
        elif message not in notices:
            notices.append(message)

    def list_tasks(self) -> list[TaskStatus]:
        return [task.get_status() for task in self._tasks.copy()]

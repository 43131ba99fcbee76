"""The thread count, memory budget and lock timeout of a store handle."""

from __future__ import annotations

import contextvars
import math
import operator
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TypedDict, TypeVar

import numpy as np

from hdstore.budget import LIBRARY_BYTES, SHARES
from hdstore.cancellation import check_cancelled
from hdstore.errors import ArgumentError, HdstoreError, check_type
from hdstore.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

DEFAULT_MEMORY = "4GB"
DEFAULT_TIMEOUT = 60.0
MIN_MEMORY_BYTES = 8 * 10**8
MAX_WORKERS = 1024
_SIZE_PATTERN = re.compile(r"(\d{1,20}(?:\.\d*)?) ?(?:([kmgt])(i?))?b?")


class ResourceOptions(TypedDict, total=False):
    """The keyword arguments of `hdstore.open` and `hdstore.create` that limit resource use."""

    workers: int | None
    memory: int | str | None
    timeout: float | None
    progress: Progress | None


def count_usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parse_size(size: object) -> int:
    """Convert a byte count, or a string such as "800MB" or "2GiB", to bytes."""
    if isinstance(size, str) and (match := _SIZE_PATTERN.fullmatch(size.strip().lower())):
        return int(float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " "))
    if isinstance(size, int | float | np.integer | np.floating) and -(2**70) < size < 2**70:
        return int(size)
    raise ArgumentError(f"memory must be a byte count or a size such as 800MB or 4GB, not {size!r}")


def _bind_context(function: Callable[[Item], Result]) -> Callable[[Item], Result]:
    """Return `function`, run in the caller's cancel scopes on any thread, and checked before each call."""
    context = contextvars.copy_context()

    def call_checked(item: Item) -> Result:
        check_cancelled()
        return function(item)

    return lambda item: context.copy().run(call_checked, item)


@dataclass(frozen=True)
class Resources:
    workers: int = field(default_factory=count_usable_cores)
    memory: int = parse_size(DEFAULT_MEMORY)
    timeout: float = DEFAULT_TIMEOUT
    progress: Progress = field(default_factory=Progress)

    @classmethod
    def from_arguments(
        cls, workers: int | None, memory: int | str | None, timeout: float | None, progress: Progress | None
    ) -> Resources:
        """Take the arguments of `hdstore.open`."""
        memory_bytes = parse_size(DEFAULT_MEMORY if memory is None else memory)
        if memory_bytes < MIN_MEMORY_BYTES:
            raise ArgumentError(f"memory must be at least {MIN_MEMORY_BYTES:,} bytes, not {memory_bytes:,}")
        if not (hasattr(progress, "task") and hasattr(progress, "notice")):
            check_type("progress", progress, Progress | None, "an hdstore.Progress")
        seconds = math.inf if timeout is None else float(timeout)
        return cls(workers or count_usable_cores(), memory_bytes, seconds, progress or Progress())

    def get_budget(self, use: str) -> int:
        """Return the bytes for `use`, a key of `budget.SHARES`."""
        return int((self.memory - LIBRARY_BYTES) * SHARES[use])

    def check_matrix_size(self, row_count: int, row_bytes: int) -> None:
        """Raise `result_too_large` if a matrix of vectors would exceed its share of the memory budget."""
        max_row_count = self.get_budget("vector_matrix") // row_bytes
        if row_count > max_row_count:
            size = f"{row_count:,} vectors take {row_count * row_bytes:,} bytes"
            raise HdstoreError(
                f"{size}, but the memory budget holds only {max_row_count:,} of them", "result_too_large"
            )

    def limit_workers(self, use: str, job_bytes: int) -> Resources:
        """Return these resources with no more threads than the budget of `use` has room for, but at least one."""
        return replace(self, workers=max(min(self.workers, self.get_budget(use) // job_bytes), 1))

    @contextmanager
    def open_pool(self) -> Iterator[ThreadPoolExecutor]:
        """Start threads for one operation. They end with it, so a forked child never inherits a dead pool."""
        pool = ThreadPoolExecutor(self.workers)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """`map` on threads, in order, with at most `2 * workers` results buffered."""
        function = _bind_context(function)
        if self.workers == 1 or (isinstance(items, list) and len(items) <= 1):
            yield from map(function, items)
            return
        with self.open_pool() as pool:
            futures: deque[Future[Result]] = deque()
            for item in items:
                futures.append(pool.submit(function, item))
                if len(futures) > 2 * self.workers:
                    yield futures.popleft().result()
            while futures:
                yield futures.popleft().result()

    def run_all(self, function: Callable[[Item], object], items: list[Item]) -> None:
        """Call `function` on every item, on threads. Unlike in `map`, a slow item does not delay the later ones."""
        function = _bind_context(function)
        if self.workers == 1 or len(items) <= 1:
            deque(map(function, items), maxlen=0)
            return
        with self.open_pool() as pool:
            deque(pool.map(function, items), maxlen=0)

    def run_steps(self, steps: list[Callable[[], object]], concurrent: bool) -> None:
        """Call independent functions; on threads if `concurrent`, which pays only for long steps."""
        (self if concurrent else replace(self, workers=1)).run_all(operator.call, steps)
